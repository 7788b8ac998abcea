"""What is known of words before any text is seen."""

_ENGLISH_STOP = """
a about after all also am an and another any are as at be been before being between both but by can could did do does
during each for from had has have he her him his how i if in into is it its many may me might more most much my no not
of on one or other our over s she should so some such t than that the their them then there these they this those to
under up us was we were what when where which while who whom whose why will with would you your please
"""
_CHINESE_STOP = """
的 地 得 了 着 过 是 在 有 和 与 及 或 而 就 都 也 还 又 被 把 对 从 到 为 以 于 由 向 给 让 将 会 能 要 可 所 之 其
吗 呢 吧 啊 么 这 那 哪 谁 啥 几 何 个 些 中 上 下 里 时 后 前 我 你 他 她 它 该 此 等 请 叫 做 来 去 说 用 多 种 指
我们 你们 他们 她们 它们 这个 那个 这些 那些 这种 一个 一种 一些 一下 什么 怎么 怎样 怎么样 如何 为什么 为何 多少 多久
多大 多长 哪个 哪些 哪里 哪儿 哪一 哪种 哪年 哪位 哪家 哪几 哪一年 何时 何处 何地 几个 几年 时候 是否 可以 能否 请问
以及 关于 对于 因为 所以 如果 但是 还是 或者 除了 通过 根据 分别 称为 叫做 进行 有关 什么样 是不是 有没有 怎么办
"""
STOP = frozenset((_ENGLISH_STOP + _CHINESE_STOP).split())
"""They say how a question is put, not what it is about."""

VAGUE = """
according amount besides call cause consider date describe else example get give happen kind know known like located
long main make mean name number occur often part people person place purpose reason refer regard result someone
something sort take term thing type use way word year
主要 具体 一般 通常 目前 曾经 一共 总共 属于 位于 名字 名称 地方 东西 事情 方面 方式 时间 原因 目的 意思 例子 类型
种类 特点 情况 部分 内容 作用 发生 使用 认为 描述 导致
"""
"""A question uses them to say what kind of answer it wants, and the answer often does without them."""

SAME_WORD = """
arise arose arisen, bear bore born, beat beaten, become became, begin began begun, bend bent, bind bound, bite bitten,
blow blew blown, break broke broken, breed bred, bring brought, build built, burn burnt, buy bought, catch caught,
choose chose chosen, come came, deal dealt, die death dead, dig dug, draw drew drawn, drink drank drunk,
drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, find found, flee fled,
fly flew flown, forbid forbade forbidden, forget forgot forgotten, freeze froze frozen, get got gotten, give gave given,
go goes went gone, grow grew grown, hang hung, hear heard, hide hid hidden, hold held, keep kept, know knew known,
lay laid, lead led, learn learnt, leave left, lend lent, lose lost loss, make made, mean meant, meet met,
override overrode overridden, overwrite overwrote overwritten, pay paid, rebuild rebuilt, rewrite rewrote rewritten,
ride rode ridden, ring rang rung, rise rose risen, run ran, say said, see saw seen, seek sought, sell sold, send sent,
shake shook shaken, shoot shot, show shown, shrink shrank shrunk, sing sang sung, sink sank sunk, sit sat, sleep slept,
speak spoke spoken, spend spent, stand stood, steal stole stolen, stick stuck, strike struck, swear swore sworn,
swim swam, take took taken, teach taught, tear tore torn, tell told, think thought, throw threw thrown,
understand understood, wake woke, wear wore worn, win won, withdraw withdrew withdrawn, write wrote written,
axis axes, child children, foot feet, half halves, index indices, life lives, man men, matrix matrices, mouse mice,
person people, tooth teeth, wife wives, woman women,
two 2, three 3, four 4, five 5, six 6, seven 7, eight 8, nine 9, ten 10, first 1st, second 2nd, third 3rd
"""
"""Forms that a stemmer does not bring together."""

ASKS_NUMBER = (
    r"\b(when|how (many|much|long|old|far|large|big)|(what|which) (year|date|decade|century|percent\w*))\b"
    r"|多少|多久|多大|多长|几(?!乎)|哪一?年|何时|什么时候"
)
