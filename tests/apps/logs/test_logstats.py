"""logstats, against sums of the requests that the logs were written from."""

import collections
import datetime
import random

from support import (
    BOM,
    FAILED,
    MIB,
    TIGHT,
    WRONG_USAGE,
    CommandTest,
    has_runs,
)

LINE = b'h - - [10/Oct/2000:13:55:36 -0700] "GET / HTTP/1.0" 200 5\n'
NEW_YEAR = datetime.datetime(2024, 1, 1, tzinfo=datetime.timezone.utc)


def random_requests(count, urls, seed):
    """Yields each line, its fields by name, and its bytes."""
    draw = random.Random(seed)
    for _ in range(count):
        time = NEW_YEAR + datetime.timedelta(hours=draw.randrange(0, 8784, 97), seconds=1234)
        fields = {
            "host": f"10.0.0.{draw.randrange(50)}",
            "url": f"/docs/{int(draw.random() ** 3 * urls)}?q=a%20b",
            "status": draw.choice(["200", "304", "404"]),
            "hour": f"{time:%Y-%m-%dT%H}",
        }
        size = draw.randrange(2**33) if fields["status"] == "200" else 0
        combined = draw.choice(["", ' "http://example.org/" "Bot \\"1\\" 200 7 [en]"'])
        line = (
            f'{fields["host"]} - - [{time:%d/%b/%Y:%H:%M:%S %z}] "GET {fields["url"]} HTTP/1.1" '
            f"{fields['status']} {size or '-'}{combined}\n"
        )
        yield line.encode(), fields, size


def table(requests, field, times=1):
    counts, sizes = collections.Counter(), collections.Counter()
    for _, fields, size in requests:
        counts[fields[field]] += times
        sizes[fields[field]] += size * times
    ranked = sorted(counts, key=lambda value: (-counts[value], value))
    return "".join(f"{value}\t{counts[value]}\t{sizes[value]}\n" for value in ranked).encode()


def log_of(requests):
    return b"".join(line for line, _, _ in requests)


class LogstatsTest(CommandTest):
    def test_each_field(self):
        requests = list(random_requests(3000, 400, seed=1))
        self.assert_same(self.filter(log_of(requests), "logstats"), table(requests, "url"))
        for field in ("url", "host", "status", "hour"):
            with self.subTest(field):
                output = self.filter(log_of(requests), "logstats", "--by", field)
                self.assert_same(output, table(requests, field))

    def test_requests_as_servers_log_them(self):
        for request, url in (
            (b"-", b"-"),
            (b"", b"-"),
            (rb"\x16\x03\x01", b"-"),
            (b"GET /old", b"/old"),
            (b"GET  HTTP/1.0", b"-"),
            (b"GET /a b HTTP/1.1", b"/a b"),
            (rb"GET /\" 404 1 \\ HTTP/1.1", rb"/\" 404 1 \\"),
            (b'GET /"quoted" HTTP/1.0', b'/"quoted"'),
            (b"GET /a\tb HTTP/1.1", rb"/a\tb"),
        ):
            with self.subTest(request):
                line = LINE.replace(b"GET / HTTP/1.0", request)
                self.assertEqual(self.filter(line, "logstats"), url + b"\t1\t5\n")

    def test_forms_of_a_file(self):
        odd_user = LINE.replace(b"- -", b"- Ann [admin]")
        data = BOM + LINE.replace(b"\n", b"\r\n") + b"\n \t\n" + odd_user + LINE[:-1]
        self.assertEqual(self.filter(data, "logstats", "--by", "host"), b"h\t3\t15\n")
        self.assertEqual(self.filter(b"", "logstats"), b"")

    def test_the_host_is_the_client_whatever_stands_around_it(self):
        for front, client in (
            (b"Oct 10 13:55:36 web1 nginx: 192.0.2.1 - -", b"192.0.2.1"),
            (b"Oct  9 13:55:36 web1 httpd[812]: 2001:db8::1 - ann", b"2001:db8::1"),
            (b"2000-10-10T13:55:36+00:00 web1 nginx: pc.example - Ann Lee", b"pc.example"),
            (b"www.example:443 192.0.2.1 - -", b"192.0.2.1"),
            (b"192.0.2.1, 10.0.0.1, 10.0.0.2 - -", b"192.0.2.1"),
            (b"www.example 192.0.2.1,10.0.0.1 - -", b"192.0.2.1"),
            (b'"192.0.2.1, 10.0.0.1" - -', b"192.0.2.1"),
            (b"192.0.2.1 www.example - -", b"192.0.2.1"),
            (b"192.0.2.1 ident ann", b"192.0.2.1"),
        ):
            with self.subTest(front):
                found = self.filter(LINE.replace(b"h - -", front), "logstats", "--by", "host")
                self.assertEqual(found, client + b"\t1\t5\n")

    def test_a_request_that_got_no_status(self):
        data = LINE.replace(b"200 5\n", b"- -\r\r\n") + LINE * 2
        self.assertEqual(self.filter(data, "logstats", "--by", "status"), b"200\t2\t10\n-\t1\t0\n")

    def test_bad_lines(self):
        cut_short = [LINE[:size] + b"\n" for size in range(1, len(LINE) - 1)]
        changes = ((b"Oct", b"Okt"), (b"200 ", b"OK "), (b" 5", b" 5k"), (b" 5", b" " + b"9" * 19))
        bad = cut_short + [LINE.replace(*change) for change in changes]
        bad.append(LINE.replace(b"\n", b' "-" "-"\r') + LINE)
        path = self.write("log", LINE + b"".join(bad) + LINE)
        outcome = self.spillway("logstats", path, status=FAILED)
        self.assert_error(outcome, f"{path}, line 2", "--skip-bad")
        outcome = self.run_job("logstats", path, "--skip-bad", len(bad))
        self.assertEqual(outcome.stdout, b"/\t2\t10\n")
        self.assertEqual(outcome.stats["counters"]["bad_records"], len(bad))

    def test_a_sum_past_64_bits_is_refused(self):
        path = self.write("log", LINE.replace(b" 5", b" " + b"9" * 18) * 10)
        self.assert_error(self.spillway("logstats", path, status=FAILED), "64 bits")

    def test_unknown_field(self):
        self.assert_error(self.spillway("logstats", "--by", "day", status=WRONG_USAGE), "hour")

    def test_spills_and_resumes_inside_the_budget(self):
        requests = list(random_requests(60_000, 10**9, seed=2))
        path = self.write("log", log_of(requests))
        command = ("logstats", *[path] * 20, "-o", self.output, *TIGHT)
        self.interrupt(*command, at=has_runs(self.work, 14))
        self.assert_resumed(self.run_within(32 * MIB, *command))
        self.assert_same(self.output, table(requests, "url", times=20))
        self.assert_only_output_left()
