"""Where S3's credentials come from, and where they must not go. Every provider is a mock."""

import datetime
import json
import time
from urllib.parse import parse_qsl

from object_store import KEY_ID, SECRET, Proxy, Server, s3_error
from remote_support import S3Test, certificate, require_minio
from support import MIB, random_text

require_minio()

NO_KEYS = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}
ROLES = "/latest/meta-data/iam/security-credentials/"
PASS = "the provider's own token"


class Provider(Server):
    """An instance's metadata service, a container's agent and STS in one."""

    def __init__(self, store):
        self.store = store
        self.lifetime = 3600
        self.issued = []
        super().__init__()

    def issue(self):
        end = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(
            seconds=self.lifetime
        )
        self.issued.append(self.store.temporary_keys() | {"Expiration": end.isoformat()})
        return self.issued[-1]

    def handle(self, client, request):
        form = dict(parse_qsl(request.body.decode()))
        shown = (
            *map(request.headers.get, ("x-aws-ec2-metadata-token", "authorization")),
            form.get("WebIdentityToken"),
        )
        if (request.method, request.path) == ("PUT", "/latest/api/token"):
            client.answer(200, PASS.encode())
        elif PASS not in shown:
            client.answer(403, s3_error("AccessDenied"))
        elif request.path == ROLES:
            client.answer(200, b"worker")
        elif form.get("Action") == "AssumeRoleWithWebIdentity":
            fields = "".join(f"<{name}>{text}</{name}>" for name, text in self.issue().items())
            client.answer(200, f"<Answer><Credentials>{fields}</Credentials></Answer>".encode())
        elif request.path in (f"{ROLES}worker", "/container"):
            keys = dict(self.issue())
            keys["Token"] = keys.pop("SessionToken")
            client.answer(200, json.dumps(keys).encode())


class CredentialsTest(S3Test):
    def setUp(self):
        super().setUp()
        self.source = self.put("in", b"a\n")
        self.provider = self.serve(Provider(self.store))
        self.container = {
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{self.provider.endpoint}/container",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": str(self.write("pass", f"{PASS}\n".encode())),
        }

    def assert_reads(self, variables):
        outcome = self.spillway("wordcount", self.source, variables=NO_KEYS | variables)
        self.assertEqual(outcome.stdout, b"a\t1\n")

    def assert_fails(self, variables, *mentions):
        return self.assert_refused(
            "wordcount", self.source, variables=variables, mentions=[self.source, *mentions]
        )

    def profile(self, config, credentials=""):
        return {
            "AWS_CONFIG_FILE": str(self.write("config", config.encode())),
            "AWS_SHARED_CREDENTIALS_FILE": str(self.write("credentials", credentials.encode())),
            "AWS_PROFILE": "work",
        }

    def test_profile(self):
        config = f"[default]\nregion=none\n[profile work]\r\n# a = b\r\nendpoint_url = {self.proxy.endpoint}\r\n"
        keys = (
            f"\ufeff[ work ]\naws_access_key_id={KEY_ID}\naws_secret_access_key = {SECRET} \n[b]\n"
        )
        self.assert_reads(self.profile(config, keys) | {"AWS_ENDPOINT_URL_S3": ""})
        self.assert_fails(self.profile(""), "no such profile")
        self.assert_fails(
            NO_KEYS | self.profile("[profile work]\nsso_account_id=1"), "credential_process"
        )

    def test_credential_process(self):
        keys = self.write("keys.json", json.dumps(self.provider.issue() | {"Version": 1}).encode())
        self.assert_reads(self.profile(f"[profile work]\ncredential_process = cat '{keys}'"))
        self.assert_fails(
            NO_KEYS | self.profile("[profile work]\ncredential_process = false"), "failed"
        )

    def test_session_token(self):
        keys = self.provider.issue()
        names = {
            "AWS_ACCESS_KEY_ID": "AccessKeyId",
            "AWS_SECRET_ACCESS_KEY": "SecretAccessKey",
            "AWS_SESSION_TOKEN": "SessionToken",
        }
        self.assert_reads({variable: keys[name] for variable, name in names.items()})

    def test_web_identity(self):
        variables = {
            "AWS_ROLE_ARN": "arn:aws:iam::1:role/r",
            "AWS_ENDPOINT_URL_STS": self.provider.endpoint,
        }
        self.assert_reads(variables | {"AWS_WEB_IDENTITY_TOKEN_FILE": str(self.scratch / "pass")})
        wrong = {"AWS_WEB_IDENTITY_TOKEN_FILE": str(self.write("wrong", SECRET.encode()))}
        self.assert_fails(NO_KEYS | variables | wrong, "web identity", "AccessDenied")

    def test_container(self):
        self.assert_reads(self.container)
        self.assertEqual(len(self.provider.issued), 1, "workers inherit them")

    def test_instance(self):
        endpoint = {"AWS_EC2_METADATA_SERVICE_ENDPOINT": self.provider.endpoint}
        self.assert_fails(NO_KEYS | endpoint, "no AWS credentials were found")
        self.assertEqual(self.provider.requests, [])
        self.assert_reads(endpoint | {"AWS_EC2_METADATA_DISABLED": "false"})

    def test_renewal_before_the_end(self):
        self.provider.lifetime = 2
        source = self.put("large", random_text(6 * MIB, seed=1))
        # They are due for renewal after one second, so the first answer takes longer than that.
        delays = iter([1.1])
        self.proxy.rule = lambda client, request: time.sleep(next(delays, 0))
        self.spillway("wordcount", source, "--memory", "48M", variables=NO_KEYS | self.container)
        self.assertGreater(
            len({each.headers["x-amz-security-token"] for each in self.proxy.requests}), 1
        )

    def expire(self, token):
        def rule(client, request):
            if request.headers.get("x-amz-security-token") != token():
                return None
            client.answer(400, s3_error("ExpiredToken", f"<Token-0>{token()}</Token-0>"))
            return Proxy.ANSWERED

        self.proxy.rule = rule

    def test_renewal_when_the_server_says_so(self):
        self.expire(lambda: self.provider.issued[0]["SessionToken"])
        self.assert_reads(self.container)
        self.assertEqual(len(self.provider.issued), 2)

    def test_expired_credentials(self):
        self.expire(lambda: "planted-token")
        outcome = self.assert_fails(
            {"AWS_SESSION_TOKEN": "planted-token"}, "ExpiredToken", "AWS_ACCESS_KEY_ID"
        )
        self.assertNotIn("planted", outcome.stderr)

    def test_wrong_keys(self):
        outcome = self.assert_fails({"AWS_SECRET_ACCESS_KEY": "planted"}, "SignatureDoesNotMatch")
        self.assertNotIn("planted", outcome.stderr)
        self.assert_fails({"AWS_ACCESS_KEY_ID": "nobody"}, "InvalidAccessKeyId")
        self.assertLessEqual(len(self.proxy.requests), 4)

    def test_keys_in_a_path(self):
        for secret in (SECRET, f"ab/{SECRET}"):
            self.assert_refused(
                "wordcount", f"s3://{KEY_ID}:{secret}@{self.bucket}/in", mentions=["environment"]
            )
        words = (
            "stream",
            "-input",
            self.source,
            "-output",
            "out",
            "-D",
            f"fs.s3a.secret.key={SECRET}",
        )
        self.assertNotIn(SECRET, self.spillway(*words, status=2).stderr)

    def test_bad_certificate(self):
        secure = self.serve(Proxy(self.store.port, certificate()))
        self.assert_fails({"AWS_ENDPOINT_URL": secure.endpoint}, "certificate is not trusted")
        self.assertEqual(secure.requests, [])

    def test_a_plain_endpoint_without_its_scheme(self):
        self.assert_fails({"AWS_ENDPOINT_URL": f"127.0.0.1:{self.store.port}"}, "with http://")

    def test_public_bucket(self):
        resources = [f"arn:aws:s3:::{self.bucket}/*"]
        rule = {
            "Effect": "Allow",
            "Principal": "*",
            "Action": ["s3:GetObject"],
            "Resource": resources,
        }
        policy = json.dumps({"Version": "2012-10-17", "Statement": [rule]})
        self.store.call("PUT", self.bucket, {"policy": ""}, policy.encode())
        self.assert_reads({})
        self.assert_reads({"AWS_NO_SIGN_REQUEST": "true", "AWS_ACCESS_KEY_ID": "nobody"})
        self.assertFalse(any("authorization" in each.headers for each in self.proxy.requests))

    def test_a_bucket_in_another_region(self):
        other = self.serve(Proxy(self.store.port))

        def rule(client, request):
            if "/eu-west-1/" in request.headers["authorization"]:
                return None
            client.answer(
                301,
                s3_error("PermanentRedirect"),
                x_amz_bucket_region="eu-west-1",
                location=other.endpoint,
            )
            return Proxy.ANSWERED

        self.proxy.rule = rule
        self.assertEqual(self.spillway("wordcount", self.source).stdout, b"a\t1\n")
        self.assertEqual((len(self.proxy.requests), other.requests), (3, []))
