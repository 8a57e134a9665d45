"""How PySpark's functions differ from the engine's of the same names.

Every function in the engine's table is in `functions` by itself. It takes positional arguments, of
which a string is the name of a column, and its result is called "name(arguments)". A line here
says what differs, as "parameters -> the engine's name | title", where each part is optional:

    x      a column, its name, or a literal that is no string
    x!     the same, but a string is a literal
    x?     may be left out
    x=1    has a default
    x~1    has a default, which the engine is not given. It still shows in the title
    *x     takes any number, or one list

In a title, {0} is the first argument, and {1*} all from the second on. A line does nothing until
the engine has its function.
"""

# The engine's names that PySpark lacks. `import *` must not take any of them from Python.
HIDDEN = {"and", "any", "between", "div", "if", "in", "len", "map", "mod", "not", "or", "random"}
HIDDEN |= {"bigint", "boolean", "date", "double", "float", "int", "string", "timestamp"}
HIDDEN |= {"binary", "decimal", "smallint", "tinyint", "trim_leading", "trim_trailing"}
HIDDEN |= {"percentile_cont", "percentile_disc", "space", "unnest", "timestampadd", "timestampdiff"}

SIGNATURES = {
    "add_months": "start months",
    "aggregate": "col initialValue merge finish?",
    "approxCountDistinct": "col rsd? -> approx_count_distinct | approx_count_distinct({0})",
    "approx_count_distinct": "col rsd? | approx_count_distinct({0})",
    "approx_percentile": "col percentage accuracy=10000",
    "array": "*cols",
    "array_append": "col value!",
    "array_contains": "col value!",
    "array_insert": "arr pos value!",
    "array_join": "col delimiter! null_replacement!?",
    "array_position": "col value!",
    "array_prepend": "col value!",
    "array_remove": "col element!",
    "array_repeat": "col count",
    "array_sort": "col comparator?",
    "arrays_zip": "*cols",
    "assert_true": "col errMsg!?",
    "bitwiseNOT": "col -> ~ | ~{0}",
    "bitwise_not": "col -> ~ | ~{0}",
    "bround": "col scale=0",
    "btrim": "str trim? | btrim({0*})",
    "ceil": "col scale?",
    "concat_ws": "sep! *cols",
    "conv": "col fromBase toBase",
    "create_map": "*cols -> map | map({0*})",
    "curdate": "-> current_date | current_date()",
    "date_add": "start days",
    "date_format": "date format!",
    "date_sub": "start days",
    "date_trunc": "format! timestamp",
    "dateadd": "start days -> date_add | date_add({0*})",
    "datediff": "end start",
    "decode": "col charset!",
    "element_at": "col extraction!",
    "encode": "col charset!",
    "equal_null": "col1 col2 -> <=>",
    "extract": "field source -> date_part | extract({0} FROM {1})",
    "floor": "col scale?",
    "format_number": "col d",
    "format_string": "format! *cols",
    "from_unixtime": "timestamp format!='yyyy-MM-dd HH:mm:ss'",
    "from_utc_timestamp": "timestamp tz!",
    "get": "col index",
    "get_json_object": "col path!",
    "instr": "str substr!",
    "json_tuple": "col *fields!",
    "lag": "col offset=1 default!=None",
    "lead": "col offset=1 default!=None",
    "levenshtein": "left right threshold?",
    "listagg": "col delimiter!?",
    "locate": "substr! str pos=1",
    "log": "arg1 arg2?",
    "lpad": "col len pad!",
    "ltrim": "col trim? -> trim_leading",
    "map_concat": "*cols",
    "map_contains_key": "col value!",
    "mean": "col -> avg | avg({0})",
    "mask": "col upperChar!='X' lowerChar!='x' digitChar!='n' otherChar!=None",
    "mode": "col deterministic=False",
    "months_between": "date1 date2 roundOff~True",
    "negate": "col -> negative | negative({0})",
    "negative": "col | negative({0})",
    "next_day": "date dayOfWeek!",
    "nth_value": "col offset",
    "ntile": "n",
    "overlay": "src replace pos len=-1",
    "percentile": "col percentage frequency~1",
    "percentile_approx": "col percentage accuracy=10000",
    "position": "substr str start=1 -> locate",
    "pow": "col1 col2 | POWER({0*})",
    "raise_error": "errMsg!",
    "regexp": "str regexp | REGEXP({0*})",
    "regexp_like": "str regexp | REGEXP_LIKE({0*})",
    "regexp_extract": "str pattern! idx",
    "regexp_extract_all": "str regexp idx=1",
    "regexp_instr": "str regexp idx=0",
    "regexp_replace": "string pattern! replacement! | regexp_replace({0*}, 1)",
    "repeat": "col n",
    "round": "col scale=0",
    "rpad": "col len pad!",
    "rtrim": "col trim? -> trim_trailing",
    "sequence": "start stop step?",
    "sha2": "col numBits",
    "shiftLeft": "col numBits -> shiftleft | shiftleft({0*})",
    "shiftRight": "col numBits -> shiftright | shiftright({0*})",
    "slice": "x start length",
    "sort_array": "col asc=True",
    "split": "str pattern! limit=-1",
    "str_to_map": "text pairDelim!=',' keyValueDelim!=':'",
    "string_agg": "col delimiter!?",
    "substring": "str pos len",
    "substring_index": "str delim! count",
    "timestamp_add": "unit! quantity ts -> timestampadd | timestampadd({0*})",
    "timestamp_diff": "unit! start end -> timestampdiff | timestampdiff({0*})",
    "toDegrees": "col -> degrees | DEGREES({0})",
    "toRadians": "col -> radians | RADIANS({0})",
    "to_binary": "col format!?",
    "to_date": "col format!?",
    "to_timestamp": "col format!?",
    "to_utc_timestamp": "timestamp tz!",
    "translate": "srcCol matching! replace!",
    "trim": "col trim? -> btrim",
    "trunc": "date format!",
    "try_to_date": "col format!?",
}
