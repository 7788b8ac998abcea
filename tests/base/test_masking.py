import pytest

from kbproj.base.masking import MASK, excerpt, mask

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
        "http://localhost:8080?user=a@b.example",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text


def test_masking_comes_before_cutting():
    assert "Zq7" not in excerpt(f"{'字' * 10} sk-{SECRET}", 20)
