"""Seeded DataFrame programs, as text. Each leaves its result in `df`, and has only one right answer."""

import random

KINDS = ("int", "bigint", "double", "decimal(8,2)", "string", "boolean", "date")
NUMBERS = KINDS[:4]
JOINS = ("inner", "left", "right", "full", "left_semi", "left_anti")
# For each kind of result, where {kind} stands for an expression of that kind.
RECIPES = {
    "int": (
        "F.length({string})",
        "F.year({date})",
        "F.datediff({date}, {date})",
        "({int} - {int})",
        "F.abs({int})",
        "({int} % 3)",
        "{boolean}.cast('int')",
        "{string}.try_cast('int')",
        "F.size(F.array({int}, {int}))",
    ),
    "bigint": ("({bigint} + {int})", "(2 * {bigint})", "F.floor({double})", "(-{bigint})"),
    "double": (
        "({double} + {bigint})",
        "({int} / 4)",
        "({double} * 0.5)",
        "F.round({double}, 1)",
        "F.try_divide({double}, {int})",
        "F.struct({double}.alias('x'), {int}.alias('y')).x",
    ),
    "decimal(8,2)": ("({decimal} + {decimal}).cast('decimal(8,2)')", "F.abs({decimal})"),
    "string": (
        "F.upper({string})",
        "F.concat({string}, F.lit('-'), {string})",
        "F.concat_ws('/', {string}, {int})",
        "{string}.substr(2, 2)",
        "F.trim({string})",
        "F.regexp_replace({string}, '[aeé]', '_')",
        "F.split({string}, ' ')[0]",
        "{double}.cast('string')",
        "F.date_format({date}, 'yyyy/MM')",
        "F.lpad({string}, 4, '*')",
    ),
    "boolean": (
        "({int} < {double})",
        "({bigint} >= {decimal})",
        "({string} == {string})",
        "({date} != {date})",
        "({boolean} & {boolean})",
        "({boolean} | {boolean})",
        "(~{boolean})",
        "{string}.isNull()",
        "{int}.isin(1, 2, -3)",
        "{int}.between(-1, 2)",
        "{string}.like('%a%')",
        "{string}.startswith('a')",
        "{int}.eqNullSafe({bigint})",
    ),
    "date": ("F.date_add({date}, 30)", "F.last_day({date})", "F.trunc({date}, 'month')"),
}
GENERIC_RECIPES = (
    "F.coalesce({same}, {same})",
    "F.when({boolean}, {same})",
    "F.when({boolean}, {same}).otherwise({same})",
    "F.greatest({same}, {same})",
)


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.names = (f"c{number}" for number in range(1000))
        # The kind of each column of `df`, or None for one that no later step uses.
        self.columns = self.table("df")
        for _ in range(self.random.randint(1, 5)):
            self.random.choice(self.STEPS)(self)
        if self.random.random() < 0.5:
            self.finish_without_names()

    def text(self):
        return "\n".join(self.lines)

    def value(self, kind):
        small = self.random.randint(-3, 4)
        return {
            "double": repr(small / 4),
            "decimal(8,2)": f"Decimal('{small * 1.25:.2f}')",
            "string": repr(self.random.choice(["", "a", "A b", " ab ", "né", "12", "b a"])),
            "boolean": repr(small > 0),
            "date": f"date(2024, {1 + small % 3}, {25 + small})",
        }.get(kind, repr(small))

    def table(self, variable):
        columns = {next(self.names): kind for kind in ("int", *self.random.choices(KINDS, k=4))}
        rows = [
            ", ".join(
                "None" if self.random.random() < 0.15 else self.value(k) for k in columns.values()
            )
            for _ in range(self.random.choice([0, 3, 12, 40]))
        ]
        schema = ", ".join(f"{name} {kind}" for name, kind in columns.items())
        data = ", ".join(f"({row})" for row in rows)
        self.lines.append(f"{variable} = spark.createDataFrame([{data}], {schema!r})")
        return columns

    def usable(self, *kinds):
        return [name for name, kind in self.columns.items() if kind in (kinds or KINDS)]

    def some(self, most=2):
        return self.random.sample(
            self.usable(), min(self.random.randint(1, most), len(self.usable()))
        )

    def expression(self, kind, depth=2):
        if depth == 0 or self.random.random() < 0.3:
            if not self.usable(kind):
                literal = f"F.lit({self.value(kind)})"
                return f"{literal}.cast({kind!r})" if kind in ("bigint", KINDS[3]) else literal
            name = self.random.choice(self.usable(kind))
            return self.random.choice([f"df.{name}", f"df[{name!r}]", f"F.col({name!r})"])
        first, *holes = self.random.choice(RECIPES[kind] + GENERIC_RECIPES).split("{")
        for hole in holes:
            wanted, rest = hole.split("}")
            wanted = {"same": kind, "decimal": KINDS[3]}.get(wanted, wanted)
            first += self.expression(wanted, depth - 1) + rest
        return first

    def aggregate(self):
        """Return its text and its kind."""
        kind = self.random.choice(KINDS)
        value = self.expression(kind, 1)
        choices = [("min", kind), ("max", kind), ("count", "bigint")]
        if kind in NUMBERS:
            choices += [("sum", {"int": "bigint", KINDS[3]: None}.get(kind, kind)), ("avg", None)]
        function, result = self.random.choice(choices)
        return f"F.{function}({value})", result

    def then(self, call):
        self.lines.append(f"df = df.{call}")

    def add_column(self):
        kind = self.random.choice(KINDS)
        name = self.random.choice([next(self.names), *self.some(1)])
        self.then(f"withColumn({name!r}, {self.expression(kind)})")
        self.columns[name] = kind

    def filter(self):
        self.then(f"filter({self.expression('boolean')})")

    def keep_distinct(self):
        self.columns = {name: self.columns[name] for name in self.some(3)}
        self.then(f"select({list(self.columns)}).distinct()")

    def rename(self):
        (old,), new = self.some(1), next(self.names)
        self.then(f"withColumnRenamed({old!r}, {new!r})")
        self.columns = {new if name == old else name: kind for name, kind in self.columns.items()}

    def group(self):
        keys = self.some()
        aggregates = {next(self.names): self.aggregate() for _ in range(2)}
        items = ", ".join(f"{text}.alias({name!r})" for name, (text, _) in aggregates.items())
        method = self.random.choice(["groupBy", "groupBy", "rollup", "cube"])
        # In a rollup, Spark takes df.key inside an aggregate for an ambiguous self-join.
        self.then(
            f"{method}({keys}).agg({items})" if method == "groupBy" else f"{method}({keys}).count()"
        )
        self.columns = {key: self.columns[key] for key in keys}
        if method == "groupBy":
            self.columns |= {name: kind for name, (_, kind) in aggregates.items()}
        else:
            self.then(f"withColumnRenamed('count', {(name := next(self.names))!r})")
            self.columns[name] = "bigint"

    def ordering(self, names):
        orders = ("asc", "desc", "asc_nulls_last", "desc_nulls_first")
        return ", ".join(f"F.{self.random.choice(orders)}({name!r})" for name in names)

    def window(self):
        window = f"Window.partitionBy({self.some(1)})"
        total = f"{window}.orderBy({self.ordering(self.columns)})"
        partial = f"{window}.orderBy({self.ordering(self.some())})"
        aggregate, kind = self.aggregate()
        (column,) = self.some(1)
        text, kind = self.random.choice(
            [
                (f"F.row_number().over({total})", "int"),
                (f"F.rank().over({partial})", "int"),
                (f"F.dense_rank().over({partial})", "int"),
                (f"F.ntile(3).over({total})", "int"),
                (f"F.lag({column!r}).over({total})", self.columns[column]),
                (f"{aggregate}.over({window})", kind),
                (f"{aggregate}.over({partial})", kind),
                (f"{aggregate}.over({total}.rowsBetween(-2, 1))", kind),
            ]
        )
        self.then(f"withColumn({(name := next(self.names))!r}, {text})")
        self.columns[name] = kind

    def join(self):
        if not self.usable("int"):
            return
        key, how = self.random.choice(self.usable("int")), self.random.choice(JOINS)
        columns = self.table("other")
        theirs = next(iter(columns))
        if self.random.random() < 0.5:
            self.then(f"join(other, df.{key} == other.{theirs}, {how!r})")
        else:
            self.then(f"join(other.withColumnRenamed({theirs!r}, {key!r}), {key!r}, {how!r})")
            del columns[theirs]
        self.columns |= {} if how in JOINS[-2:] else columns

    def combine(self):
        method = self.random.choice(["union", "intersect", "intersectAll", "subtract", "exceptAll"])
        self.then(f"{method}(df.filter({self.expression('boolean')}))")

    def keep_top(self):
        self.then(f"orderBy({self.ordering(self.columns)}).limit({self.random.randint(0, 8)})")

    def handle_nulls(self):
        self.then(
            self.random.choice([f"dropna(subset={self.some()})", "fillna(0)", "fillna('none')"])
        )

    def explode(self):
        function = self.random.choice(["explode", "explode_outer"])
        words = f"F.split({self.expression('string', 1)}, ' ')"
        self.then(f"withColumn({(name := next(self.names))!r}, F.{function}({words}))")
        self.columns[name] = "string"

    def cache(self):
        self.then("cache()")

    def finish_without_names(self):
        """So that the names which the columns get by themselves are compared too."""
        if self.random.random() < 0.5:
            self.then(f"groupBy({self.some(1)}).agg({self.aggregate()[0]}, {self.aggregate()[0]})")
        else:
            self.then(
                f"select({', '.join(self.expression(k) for k in self.random.choices(KINDS, k=3))})"
            )

    STEPS = (
        *(add_column, add_column, filter, keep_distinct, rename, group, window, window),
        *(join, join, combine, keep_top, handle_nulls, explode, cache),
    )
