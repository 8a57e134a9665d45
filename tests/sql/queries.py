"""Seeded tables, and seeded queries over them that mean the same in DuckDB."""

TABLES = ("t", "u", "v", "e")
SIZES = {"t": 60, "u": 25, "v": 6, "e": 0}
COLUMNS = {"i": "int", "j": "int", "b": "big", "m": "money", "f": "real", "s": "text", "d": "day"}
DECLARATION = "id INT, i INT, j INT, b BIGINT, m DECIMAL(9,2), f DOUBLE, s VARCHAR, d DATE"
VALUES = {
    "int": ["0", "1", "2", "3", "-1", "7", "40"],
    "big": ["0", "1", "2", "9223372036854775807", "-9223372036854775807", "5000000000"],
    "money": ["0.00", "1.00", "2.50", "-3.25", "9999.99"],
    "real": ["0e0", "0.5e0", "-2.25e0", "1e6", "3e0"],
    "text": ["''", "'a'", "'ab'", "'A'", "'é'", "'a longer text'", "'a longer text 2'"],
    "day": ["DATE '2024-02-29'", "DATE '2024-03-01'", "DATE '1969-12-31'", "DATE '2025-01-01'"],
}
KINDS = list(VALUES)
NUMBERS = ("int", "money", "real")
COMPARISONS = ("=", "=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM")


def create_tables(database, dice):
    for table, size in SIZES.items():
        database.execute(f"CREATE OR REPLACE TABLE {table} ({DECLARATION})")
        for number in range(size):
            cells = [dice.choice([*VALUES[kind], "NULL"]) for kind in COLUMNS.values()]
            database.execute(f"INSERT INTO {table} VALUES ({number}, {', '.join(cells)})")


class Writer:
    """A scope is a list of (expression, kind)."""

    def __init__(self, dice):
        self.dice = dice
        self.aliases = 0

    def pick(self, *makers):
        return self.dice.choice(makers)()

    def column(self, scope, kind):
        return self.dice.choice([name for name, own in scope if own == kind] or VALUES[kind])

    def value(self, scope, kind, depth):
        def part(kind=kind):
            return self.value(scope, kind, depth - 1)

        if depth <= 0 or self.dice.random() < 0.4:
            return self.column(scope if self.dice.random() < 0.85 else [], kind)
        makers = [
            lambda: f"coalesce({part()}, {part()})",
            lambda: f"nullif({part()}, {part()})",
            lambda: f"CASE WHEN {self.test(scope, depth - 1)} THEN {part()} ELSE {part()} END",
            lambda: f"greatest({part()}, {part()})",
            lambda: self.scalar(scope, kind, depth - 1),
        ]
        if kind in NUMBERS:
            makers += [lambda: f"({part()} {self.dice.choice('+-')} {part()})"] * 2
            makers += [
                lambda: f"abs({part()})",
                lambda: f"({part()} * {self.column(scope, 'int')})",
            ]
        if kind == "int":
            makers += [lambda: f"length({part('text')})", lambda: f"month({part('day')})"]
        if kind == "text":
            makers += [lambda: f"({part()} || {part()})", lambda: f"substr({part()}, 2, 3)"]
        return self.pick(*makers)

    def aggregate(self, scope, kind):
        own = self.column(scope, kind)
        distinct = self.dice.choice(["", "", "DISTINCT "])
        forms = [f"min({own})", f"max({own})"]
        if kind in NUMBERS:
            forms += [f"sum({distinct}{own})"] * 2
        if kind == "int":
            forms += ["count(*)", f"count({distinct}{self.column(scope, self.dice.choice(KINDS))})"]
        if kind == "real":
            forms += [f"{name}({own})" for name in ("avg", "median", "stddev_samp")]
        condition = f" FILTER (WHERE {self.test(scope, 0)})" if self.dice.random() < 0.2 else ""
        return self.dice.choice(forms) + condition

    def inner(self, scope, depth):
        """FROM and WHERE of a subquery, which may use the columns of `scope`."""
        source, own = self.source(depth - 1)
        kind = self.dice.choice(KINDS)
        link = f"{self.column(own, kind)} = {self.column(scope, kind)}"
        tests = [link, self.test(own + scope, depth), self.test(own, depth)]
        return (
            f"FROM {source} WHERE {' AND '.join(self.dice.sample(tests, self.dice.randint(1, 2)))}",
            own,
        )

    def scalar(self, scope, kind, depth):
        rest, own = self.inner(scope, depth)
        if self.dice.random() < 0.25:
            return f"(SELECT {self.column(own, kind)} {rest} ORDER BY 1 DESC LIMIT 1)"
        return f"(SELECT {self.aggregate(own, kind)} {rest})"

    def quantified(self, scope, kind, depth):
        rest, own = self.inner(scope, depth)
        left, right = self.column(scope, kind), self.column(own, kind)
        form = self.dice.choice(["IN", "NOT IN", "< ANY", ">= ALL", "EXISTS", "NOT EXISTS"])
        group = self.dice.choice(["", "", " GROUP BY 1 HAVING count(*) > 1"])
        return f"({'' if 'EXISTS' in form else left} {form} (SELECT {right} {rest}{group}))"

    def test(self, scope, depth):
        kind = self.dice.choice(KINDS)

        def part():
            return self.value(scope, kind, depth - 1)

        members = self.dice.sample([*VALUES[kind], "NULL"], 3)
        makers = [
            *[lambda: f"({part()} {self.dice.choice(COMPARISONS)} {part()})"] * 4,
            lambda: f"({part()} IS {self.dice.choice(['', 'NOT '])}NULL)",
            lambda: f"({part()} {self.dice.choice(['', 'NOT '])}IN ({', '.join(members)}))",
            lambda: (
                f"({self.column(scope, 'text')} LIKE {self.dice.choice(['a%', '%t_2', '_'])!r})"
            ),
        ]
        if depth > 0:
            word = self.dice.choice(["AND", "OR"])
            makers += [
                lambda: f"({self.test(scope, depth - 1)} {word} {self.test(scope, depth - 1)})"
            ] * 3
            makers += [lambda: f"(NOT {self.test(scope, depth - 1)})"]
            makers += [lambda: self.quantified(scope, kind, depth - 1)] * 3
        return self.pick(*makers)

    def source(self, depth):
        self.aliases += 1
        alias = f"x{self.aliases}"
        chance = self.dice.random() if depth > 0 else 1
        if chance < 0.25:
            kinds = self.dice.choices(KINDS, k=3)
            return f"({self.query(kinds, depth - 1)}) {alias}", [
                (f"{alias}.c{n}", kind) for n, kind in enumerate(kinds)
            ]
        if chance < 0.7:
            return self.join(depth)
        table = self.dice.choices(TABLES, [5, 5, 5, 1])[0]
        return f"{table} {alias}", [(f"{alias}.{name}", kind) for name, kind in COLUMNS.items()]

    def join(self, depth):
        (left, first), (right, second) = self.source(depth - 1), self.source(depth - 2)
        form = self.dice.choice(["INNER", "INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
        tests = [
            f"{self.column(first, kind)} = {self.column(second, kind)}"
            for kind in self.dice.choices(KINDS, k=2)
        ]
        tests = self.dice.sample([*tests, self.test(first + second, 0)], self.dice.randint(1, 2))
        right = f"({right})" if " JOIN " in right and not right.startswith("(SELECT") else right
        return f"{left} {form} JOIN {right} ON {' AND '.join(tests)}", first + (
            [] if form in ("SEMI", "ANTI") else second
        )

    def window(self, scope, kind):
        """A frame of rows is in a total order, so that every engine has the same."""
        direction = self.dice.choice(["", " DESC", " NULLS LAST"])
        partition = self.dice.choice(
            ["", f"PARTITION BY {self.column(scope, self.dice.choice(KINDS))}"]
        )
        edges = ["UNBOUNDED PRECEDING", "3 PRECEDING", "1 PRECEDING", "CURRENT ROW", "2 FOLLOWING"]
        start = self.dice.randrange(len(edges))
        frame = f"BETWEEN {edges[start]} AND {self.dice.choice([*edges[max(start, 1) :], 'UNBOUNDED FOLLOWING'])}"
        own = self.column(scope, kind)
        function = self.dice.choice(
            [f"min({own})", f"max({own})"] + [f"sum({own})"] * 2 * (kind in NUMBERS)
        )
        by_value = f"{partition} ORDER BY w.i{direction}"
        by_row = f"{by_value}, w.id"
        forms = [
            f"{function} OVER ({by_value} RANGE {frame})",
            f"{function} OVER ({by_row} ROWS {frame})",
            f"{function} OVER ({self.dice.choice([partition, by_value])})",
            f"{self.dice.choice(['first_value', 'last_value'])}({own}) OVER ({by_row} ROWS {frame})",
            f"{self.dice.choice(['lag', 'lead', 'nth_value'])}({own}, 2) OVER ({by_row})",
        ]
        if kind == "int":
            forms += [f"{name} OVER ({by_value})" for name in ("rank()", "dense_rank()")]
            forms += [f"{name} OVER ({by_row})" for name in ("row_number()", "ntile(4)")]
        if kind == "real":
            forms += [f"{name}() OVER ({by_value})" for name in ("percent_rank", "cume_dist")]
        return self.dice.choice(forms)

    def query(self, kinds, depth):
        chance = self.dice.random()
        if chance < 0.12 and depth > 0:
            word = self.dice.choice(["UNION", "INTERSECT", "EXCEPT"]) + self.dice.choice(
                ["", " ALL"]
            )
            return f"SELECT * FROM ({self.query(kinds, depth - 1)}) {word} ({self.query(kinds, depth - 1)})"
        source, scope = self.source(depth)
        rest = f" WHERE {self.test(scope, depth)}" if self.dice.random() < 0.6 else ""
        if chance < 0.27:
            source, rest = f"{self.dice.choice(TABLES)} w", ""
            items = [
                self.window([(f"w.{name}", kind) for name, kind in COLUMNS.items()], kind)
                for kind in kinds
            ]
        elif chance < 0.6:
            keys = self.dice.sample(scope, self.dice.randint(0, 2))
            items = [
                self.aggregate(scope, kind)
                if n == 0 or self.dice.random() < 0.5
                else self.value(keys, kind, depth)
                for n, kind in enumerate(kinds)
            ]
            form = self.dice.choice(["{}", "{}", "ROLLUP({})", "CUBE({})"])
            rest += (
                f" GROUP BY {form.format(', '.join(name for name, _ in keys))} HAVING count(*) > 0"
                if keys
                else ""
            )
        else:
            items = [self.value(scope, kind, depth) for kind in kinds]
        distinct = self.dice.choice(["", "", "", "DISTINCT "])
        order = self.dice.choice(["", "", "", " ORDER BY ALL LIMIT 7 OFFSET 1"])
        items = ", ".join(f"{item} AS c{number}" for number, item in enumerate(items))
        return f"SELECT {distinct}{items} FROM {source}{rest}{order}"
