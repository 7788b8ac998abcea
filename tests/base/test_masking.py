import json

import pytest

from kbproj.app.session import unlogged_id
from kbproj.base.masking import MASK, excerpt, mask, mask_all

SECRET = "Zq7" + "x9Kp2Lm4Vb8Nc1Rt5Yw3"


@pytest.mark.parametrize(
    "text",
    [
        "export API_KEY={}",
        'export OPENAI_API_KEY="{}"',
        "$env:DEEPSEEK_API_KEY = '{}'",
        "set AWS_SECRET_ACCESS_KEY={}",
        "STRIPE_KEY={}",
        '{{"apiKey": "{}"}}',
        "password: {}",
        "**Password:** {}",
        "DB_PASS={}",
        "Uid=sa;Pwd={};",
        'password: "my({})"',
        "my password is {}",
        "https://{}@host/repo",
        "sshpass -p {} ssh host",
        '{{"key": "db.password", "text": "{}"}}',
        "密码是{}，不要外传",
        "数据库密码：{}",
        "Authorization: Bearer {}",
        "authorization: basic {}",
        "用 bearer {} 调一下",
        "postgres://admin:{}@db/app",
        "curl -s -u admin:{} host",
        "mysql -u root -p{}",
        "login --password {}",
        "https://host/path?access_token={}",
        "看看sk-{}能不能用",
        "ghp_{}",
        "eyJhbGciOiJIUzI1NiJ9.{}.abc",
        "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
        "-----BEGIN OPENSSH PRIVATE KEY-----\n{}",
    ],
)
def test_a_credential_is_masked_once_and_lines_keep_their_numbers(text):
    masked = mask(text.format(SECRET))
    assert SECRET[:8] not in masked
    assert MASK in masked
    assert mask(masked) == masked
    assert masked.count("\n") == text.count("\n")


@pytest.mark.parametrize(
    "text",
    [
        "maxTokens: 4096",
        "the bearer of bad news, and bearer tokens",
        "password = get_password()",
        "token: str",
        "API_KEY=${API_KEY}",
        "api_key = os.environ['X']",
        "if token == expected:",
        "密码是什么？",
        "the task-management-system-design doc",
        "git@github.com:owner/repo.git and http://host:8080/a",
        "primary key: id",
        "PRIMARY_KEY=user_id PWD=/home",
        "Unexpected token: EOF",
        "密码是bcrypt加密的",
        "the password is wrong",
        "密钥轮换由 rotateKeyV2() 负责",
        r"const PASSWORD_REGEX = /^(?=.*\d).{8,}$/;",
        "arn:aws:secretsmanager:us-east-1:123456789012:secret:prod/db-Ab3xYz",
        *("password: SecretStr  # hashed later", r"net use Z: \\srv\share 2>&1", "the password is inaccessible"),
        "Release-f3fe6201 and Build_afc0aa3e",
        "DSH_SESSION_ID=796e940e-ae6d-4fb0-9ba8-2b8b0cc1ef85",
        "kbproj log --session=session-796e940e-ae6d-4fb0-9ba8-2b8b0cc1ef85",
        "http://localhost:8080?user=a@b.example",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text


@pytest.mark.parametrize("agent", ["Other Agent", "sk-agent", "key", "C0de4u", "编辑器", ""])
def test_the_id_of_another_agent_s_session_is_never_masked(agent):
    ids = [unlogged_id(agent) for _ in range(300)]
    assert mask_all({"sources": ids}) == {"sources": ids}


@pytest.mark.parametrize("value", ["7781234f", "wq_5120Zk", "kRwzHpqeVTcLbpjxmgGwny", "k@z Up#77"])
def test_a_value_is_not_taken_for_a_size_a_name_or_a_message(value):
    assert mask(f"password: '{value}'") == f"password: '{MASK}'"


def test_a_word_is_a_password_also_before_a_comment():
    assert mask("  password: tangyuan # 生产库") == f"  password: {MASK} # 生产库"


def test_masking_comes_before_cutting():
    assert "Zq7" not in excerpt(f"{'字' * 10} sk-{SECRET}", 20)


MADE_UP = "Zq7!made4up"


@pytest.mark.parametrize(
    "text",
    [
        *("root 密码 {}", "把密码改成 {}", "账号 admin 密码{}", "the password for staging is {}"),
        *("docker login -u ci -p {}", "mongoExport -p {}", "redis-cli -a {}", "machine h login ci password {}"),
        *(r"net use Z: \\files\share {} /user:me", "creds for it are viewer / {}"),
        *("密码(测试机): {}", "密码如下\n{}", "enter {} when it asks for the password", "db:5432:sales:reader:{}"),
        "('{}' | ConvertTo-SecureString -AsPlainText -Force)",
        'variable "db_password" {{\n  type = string\n  default = "{}"\n}}',
        "arn:aws:rds:us-east-1:1:db:x,password={}",
        *("ALTER USER a WITH PASSWORD '{}'", "<password>{}</password>", "| 密码 | {} |"),
        "| host | password |\n|---|---|\n| a | none |\n| b | {} |",
        *("Cookie: sid={}", "https://h.example/geo?key={}", 'DB_PASSWORD="{}"', "{} is the admin password"),
        "- name: DB_PASSWORD\n  value: {}",
    ],
)
def test_a_labelled_secret_is_masked_and_nothing_else(text):
    assert mask(text.format(MADE_UP)) == text.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        "https://hooks.slack.com/services/T0AAAAAAA/B0BBBBBBB/{}",
        "https://discord.com/api/webhooks/123456789012345678/{}",
        "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key={}",
        "SG.{0}.{0}{0}",
        "1234567890:AA{0}{0}",
        "SK" + "0a1b" * 8,
    ],
)
def test_webhooks_and_well_known_keys_need_no_label(text):
    assert mask(text.format(SECRET)).endswith(MASK)


@pytest.mark.parametrize(
    "text",
    [
        *("Password: see the team vault", "password: required on admin pages", "first-pass: lint only"),
        *("docker run --name mysql -p3306:3306", "GOOGLE_APPLICATION_CREDENTIALS=/etc/gcp/sa.json"),
        *("部署密钥：~/.ssh/id_ed25519", "credentials: include", "pad_token = tokenizer.eos_token"),
        *("api_key=YOUR_KEY_HERE", "pwd: /home/me"),
    ],
)
def test_a_path_a_placeholder_a_variable_or_a_word_is_no_secret(text):
    assert mask(text) == text


def test_values_are_masked_after_decoding_and_with_their_key():
    arguments = json.dumps({"command": f'DB_PASSWORD="{MADE_UP}" run', "content": f"a\nghp_{SECRET}"})
    data = {"arguments": arguments, "password": MADE_UP, "entry": {"key": "db.password", "text": MADE_UP}}
    assert "Zq7" not in repr(mask_all(data))
    assert mask("JWT", key="auth.token") == "JWT"


@pytest.mark.parametrize("piece", ["password ", "a", "token=", "| key ", "curl -", "密码", "a.", "Ab1-", "key: a("])
def test_a_long_hostile_text_is_no_harder_than_any_other(piece):
    assert mask(piece * 5000 + f"\npassword={MADE_UP}").endswith(MASK)
