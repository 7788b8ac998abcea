"""The fixed words of a task document and of `index.md`. They are a file format, so both sets are read everywhere."""

from dataclasses import dataclass

from kbproj.base.languages import Language


@dataclass(frozen=True)
class Words:
    title: str
    sections: dict[str, str]
    head: dict[str, str]
    usage: str
    statuses: dict[str, str]
    endings: dict[str, str]
    """How a turn ended."""
    fields: dict[str, str]
    """The lines of a turn."""
    automatic: dict[str, str]
    """What kbproj writes into sections 1 and 7."""
    index: dict[str, str]
    empty: str
    turn: str
    note: str
    untitled: str
    file_suffix: str
    colon: str
    comma: str


CHINESE = Words(
    title="知识库",
    sections={
        "purpose": "任务目的",
        "rules": "操作规则",
        "methods": "方法与流程",
        "boundaries": "权限边界",
        "mappings": "映射",
        "decisions": "关键决策与结论",
        "next": "当前状态与下一步",
        "log": "对话纪要（自动生成）",
    },
    head={"status": "状态", "updated": "更新", "sources": "来源会话", "workspace": "工作区", "usage": "用法"},
    usage="接手本任务时先看第 7 节的现状，再看第 2、4 节的规则与边界。各节都可以直接修改，改动会保留。",
    statuses={"active": "进行中", "done": "已完成", "blocked": "受阻"},
    endings={
        "completed": "完成",
        "running": "进行中",
        "aborted": "已中止",
        "blocked": "受阻",
        "error": "出错",
        "max-tokens": "长度超限",
        "interrupted": "已中断",
        "forked": "已分叉",
    },
    fields={
        "question": "问了什么",
        "remark": "中途补充",
        "attachments": "附件",
        "goal": "目标",
        "plan": "批准的计划",
        "answer": "做了什么",
        "changed": "改动",
        "read": "读到",
        "delivered": "交付",
        "command": "失败的命令",
        "tools": "工具",
        "failures": "失败次数",
        "session": "会话",
    },
    automatic={
        "mark": "（自动）",
        "outdated": "以上写于 {time}，之后又进行了 {turns} 轮：",
        "continued": "之后的会话接着做了这项任务（最近一次在 {time}），最新情况见索引里它们的文档。",
        "goal": "目标（{phase}）：{text}",
        "active": "进行中",
        "paused": "已暂停",
        "blocked": "受阻",
        "complete": "已达成",
        "in_progress": "正在做：{text}",
        "pending": "待办：{text}",
        "more": "另有 {count} 项待办",
        "plan": "批准的计划：{text}",
        "failing": "仍然失败：{text}",
        "exit": "（退出码 {code}）",
        "killed": "（被终止）",
        "unheard": "还没交给模型的消息：{text}",
        "ending": "最后一轮（{time}）：{ending}",
        "unfinished": "没有结束",
        "round": "目标的一轮",
        "no question": "无提问",
        "and more": " 等 {count} 个",
    },
    index={
        "title": "知识库索引",
        "columns": "任务|状态|更新|来源会话数|文档",
        "count": "共 {count} 个任务",
        "latest": "，最近更新于 {time}",
        "stop": "。",
        "talk": "只是对话",
    },
    empty="（待补充）",
    turn="任务",
    note="模型更新",
    untitled="未命名任务",
    file_suffix="_任务",
    colon="：",
    comma="、",
)

ENGLISH = Words(
    title="Knowledge base",
    sections={
        "purpose": "Purpose",
        "rules": "Rules",
        "methods": "Methods",
        "boundaries": "Boundaries",
        "mappings": "Mappings",
        "decisions": "Decisions",
        "next": "State and next steps",
        "log": "Conversation log (generated)",
    },
    head={"status": "Status", "updated": "Updated", "sources": "Sessions", "workspace": "Workspace", "usage": "Usage"},
    usage="To take over, read section 7 first, then sections 2 and 4. Edit any section; your changes are kept.",
    statuses={"active": "In progress", "done": "Done", "blocked": "Blocked"},
    endings={
        "completed": "completed",
        "running": "running",
        "aborted": "stopped",
        "blocked": "blocked",
        "error": "failed",
        "max-tokens": "cut off at the length limit",
        "interrupted": "interrupted",
        "forked": "forked",
    },
    fields={
        "question": "Asked",
        "remark": "Added mid-turn",
        "attachments": "Attached",
        "goal": "Goal",
        "plan": "Approved plan",
        "answer": "Answered",
        "changed": "Changed",
        "read": "Read",
        "delivered": "Delivered",
        "command": "Failed command",
        "tools": "Tools",
        "failures": "Failures",
        "session": "Session",
    },
    automatic={
        "mark": "(automatic) ",
        "outdated": "The above dates from {time}. Turns since then: {turns}.",
        "continued": "Later sessions went on with this task, last at {time}. The index has their documents.",
        "goal": "Goal ({phase}): {text}",
        "active": "active",
        "paused": "paused",
        "blocked": "blocked",
        "complete": "reached",
        "in_progress": "In progress: {text}",
        "pending": "To do: {text}",
        "more": "More to-dos: {count}",
        "plan": "Approved plan: {text}",
        "failing": "Still fails: {text}",
        "exit": " (exit code {code})",
        "killed": " (killed)",
        "unheard": "Sent, but not yet given to the model: {text}",
        "ending": "Last turn ({time}): {ending}",
        "unfinished": "never ended",
        "round": "A round of the goal",
        "no question": "No question",
        "and more": ", {count} in all",
    },
    index={
        "title": "Knowledge base index",
        "columns": "Task|Status|Updated|Sessions|Document",
        "count": "Tasks: {count}",
        "latest": ", last updated {time}",
        "stop": ".",
        "talk": "Only talk",
    },
    empty="(nothing yet)",
    turn="Turn",
    note="Model's note",
    untitled="Untitled task",
    file_suffix="_task",
    colon=": ",
    comma=", ",
)

WORDS: dict[Language, Words] = {"zh": CHINESE, "en": ENGLISH}

_STATUS_CODES = {
    **{word.lower(): code for words in WORDS.values() for code, word in words.statuses.items()},
    **dict.fromkeys(["active", "in_progress", "in-progress", "open", "ongoing"], "active"),
    **dict.fromkeys(["completed", "complete", "finished", "完成"], "done"),
}


def status_code(word: str) -> str | None:
    """`active`, `done` or `blocked`, for either language's word."""
    return _STATUS_CODES.get(" ".join(word.lower().split()))
