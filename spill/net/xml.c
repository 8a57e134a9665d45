#include "spill/net/xml.h"

#include "spill/net/libraries.h"
#include "spill/net/text.h"

#include <stdio.h>

#define PIECE_SIZE (32 * SPW_KIB)

struct walk {
	spw_xml_fn *visit; /* NULL once it has heard enough */
	void *argument;
	struct spw_text text;
};

static void begin_element(void *argument, const char *name, const char **attributes)
{
	struct walk *walk = argument;

	spw_text_clear(&walk->text);
}

static void add_text(void *argument, const char *text, int size)
{
	spw_text_add(&((struct walk *)argument)->text, "%.*s", size, text);
}

static void end_element(void *argument, const char *name)
{
	struct walk *walk = argument;

	if (walk->visit != NULL && !walk->visit(walk->argument, name, walk->text.data))
		walk->visit = NULL;
	spw_text_clear(&walk->text);
}

bool spw_xml_visit(struct spw_slice document, spw_xml_fn *visit, void *argument)
{
	const struct spw_expat *expat = spw_expat();
	XML_Parser parser = expat->ParserCreate(NULL);
	struct walk walk = { .visit = visit, .argument = argument };
	bool is_sound = document.size > 0;

	if (parser == NULL)
		return false;
	/* S3 sends spaces while a slow request is under way, and XML allows none at its start. */
	while (document.size > 0 && *(const uint8_t *)document.data <= ' ')
		(void)spw_take_bytes(&document, 1);
	expat->SetUserData(parser, &walk);
	expat->SetElementHandler(parser, begin_element, end_element);
	expat->SetCharacterDataHandler(parser, add_text);
	/* In pieces, because expat copies what it is given. */
	for (bool is_last = false; is_sound && !is_last;) {
		struct spw_slice piece =
			spw_take_bytes(&document, spw_min(document.size, PIECE_SIZE));

		is_last = document.size == 0;
		is_sound =
			expat->Parse(parser, piece.data, (int)piece.size, is_last) == XML_STATUS_OK;
	}
	expat->ParserFree(parser);
	return is_sound;
}

struct search {
	const char *name;
	char *text;
	size_t capacity;
	bool found;
};

static bool take_if_named(void *argument, const char *name, char *text)
{
	struct search *search = argument;

	if (strcmp(name, search->name) != 0)
		return true;
	search->found = spw_copy_string(search->text, search->capacity, text);
	return false;
}

bool spw_xml_find(struct spw_slice document, const char *name, char *text, size_t capacity)
{
	struct search search = { name, text, capacity };

	text[0] = '\0';
	return spw_xml_visit(document, take_if_named, &search) && search.found;
}
