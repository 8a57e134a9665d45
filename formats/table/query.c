#include "formats/table/query.h"

#include "formats/table/folders.h"

#include <assert.h>

/* A request under construction. It keeps its first failure, so the steps need no checks. */
struct draft {
	struct spw_env *env;
	const struct spw_layout *table;
	struct spw_table_request request;
	int rc;
};

static void add_all(struct draft *draft, enum spw_request_list list, struct spw_names names)
{
	if (draft->rc == SPW_OK)
		draft->rc = spw_name_list_add_all(draft->env, &draft->request.lists[list], names);
}

static void add(struct draft *draft, enum spw_request_list list, const char *name)
{
	add_all(draft, list, (struct spw_names){ &name, 1 });
}

/* The table's own spelling of a name that may differ from it in case. */
static const char *spelling_of(const struct draft *draft, const char *name)
{
	struct spw_names columns = spw_name_list_view(&draft->table->columns);
	int column = name != NULL ? spw_names_find(columns, name) : SPW_NO_COLUMN;

	return column >= 0 ? columns.items[column] : name;
}

/* A reader matches names loosely against each file's header, but exactly against JSON's fields. */
static const char *name_to_seek(const struct draft *draft, const char *name)
{
	return draft->table->dialect.format >= SPW_JSON_LINES ? spelling_of(draft, name) : name;
}

static void add_written(struct draft *draft, const char *name, const char *label)
{
	const struct spw_name_list *old_names = &draft->request.lists[SPW_LIST_OLD_NAMES];
	int rename = SPW_NO_COLUMN;

	if (draft->rc == SPW_OK && label != NULL)
		rename = spw_name_list_index(old_names, spw_string(label));
	if (rename >= 0) {
		label = spw_request_list(&draft->request, SPW_LIST_NEW_NAMES).items[rename];
		if (*label == '\0')
			return;
	}
	add(draft, SPW_LIST_WRITTEN, name);
	add(draft, SPW_LIST_LABELS, label);
}

static void ask_for_text(struct draft *draft, const struct spw_query *query)
{
	struct spw_table_request *request = &draft->request;
	struct spw_request_flags *flags = &request->flags;
	struct spw_names columns = spw_name_list_view(&draft->table->columns);

	flags->output = query->dialect;
	if (flags->output.format >= SPW_JSON_LINES || flags->output.separator == '\0')
		flags->output = spw_usual_dialect(flags->output.format);
	flags->all_columns = query->select.count == 0;
	add_all(draft, SPW_LIST_COLUMNS, columns);
	for (size_t i = 0; i < query->rename_count; i++) {
		add(draft, SPW_LIST_OLD_NAMES, query->renames[i].from);
		add(draft, SPW_LIST_NEW_NAMES, query->renames[i].to ? query->renames[i].to : "");
	}
	for (size_t i = 0; i < columns.count && flags->all_columns; i++)
		add_written(draft, columns.items[i], columns.items[i]);
	for (size_t i = 0; i < query->select.count; i++)
		add_written(draft, name_to_seek(draft, query->select.items[i]),
			    spelling_of(draft, query->select.items[i]));
	/* Readers of JSON and of Parquet keep only one of the columns that share a name. */
	if (draft->rc == SPW_OK && flags->output.format >= SPW_JSON_LINES)
		draft->rc =
			spw_name_list_number_repeats(draft->env, &request->lists[SPW_LIST_LABELS],
						     &request->lists[SPW_LIST_OLD_NAMES]);
}

int spw_query_draft(struct spw_env *env, const struct spw_table_request *options,
		    const struct spw_layout *table, const struct spw_query *query,
		    struct spw_table_request *request)
{
	struct draft draft = { .env = env, .table = table, .request.flags = options->flags };
	struct spw_request_flags *flags = &draft.request.flags;

	assert(query->cells.count <= SPW_MOST_CELLS && query->condition_count <= SPW_MOST_CELLS);
	flags->partial = query->partial;
	flags->tentative = query->tentative;
	flags->whole_characters = query->whole_characters;
	flags->counts = !query->tentative;
	flags->only_hints = query->flags & SPW_CONDITIONS_ARE_HINTS;
	for (enum spw_request_list list = 0; list < SPW_LIST_COUNT; list++)
		add_all(&draft, list, spw_request_list(options, list));
	for (size_t i = 0; i < query->cells.count; i++)
		add(&draft, SPW_LIST_CELLS, name_to_seek(&draft, query->cells.items[i]));
	for (size_t i = 0; i < query->condition_count; i++) {
		const struct spw_condition *condition = &query->conditions[i];

		/* Folders are compared as text, and a time of day can be written in many ways. */
		if (draft.rc == SPW_OK &&
		    !(flags->only_hints && strchr(condition->value, ':') != NULL))
			draft.rc = spw_folders_add_test(env, &draft.request, condition);
		if (flags->only_hints && table->dialect.format != SPW_PARQUET)
			continue;
		add(&draft, SPW_LIST_CELLS, name_to_seek(&draft, condition->column));
		add(&draft, SPW_LIST_VALUES, condition->value);
		flags->accepted[i] = (uint8_t)condition->accepted;
		flags->as_text[i] = condition->as_text;
	}
	if (query->dialect.format != SPW_ANY_FORMAT)
		ask_for_text(&draft, query);
	*request = draft.request;
	return draft.rc;
}
