#include "engine/os/code.h"

#include <link.h>

struct search {
	struct spw_code_place place;
	uintptr_t address;
};

static const uint8_t *segment_bytes(const struct dl_phdr_info *object, const Elf64_Phdr *segment)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers. */
	return (const uint8_t *)(object->dlpi_addr + segment->p_vaddr);
}

static bool holds(const struct dl_phdr_info *object, uintptr_t address)
{
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &object->dlpi_phdr[i];
		uintptr_t start = object->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD && address - start < segment->p_memsz)
			return true;
	}
	return false;
}

/* Returns an empty slice if no note holds a build id. */
static struct spw_slice find_build_id(const uint8_t *notes, size_t size, size_t alignment)
{
	Elf64_Nhdr note;

	for (size_t at = 0; at + sizeof(note) <= size;) {
		size_t name = at + sizeof(note);
		size_t content;

		memcpy(&note, notes + at, sizeof(note));
		content = spw_round_up(name + note.n_namesz, alignment);
		if (content + note.n_descsz > size)
			break;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    memcmp(notes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0)
			return spw_bytes(notes + content, note.n_descsz);
		at = spw_round_up(content + note.n_descsz, alignment);
	}
	return spw_bytes(NULL, 0);
}

static bool add_build_id(struct spw_digest *digest, const struct dl_phdr_info *object)
{
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &object->dlpi_phdr[i];
		struct spw_slice id;

		if (segment->p_type != PT_NOTE)
			continue;
		id = find_build_id(segment_bytes(object, segment), segment->p_memsz,
				   segment->p_align == 8 ? 8 : 4);
		if (id.size > 0) {
			spw_digest_add(digest, id.data, id.size);
			return true;
		}
	}
	return false;
}

static void add_instructions(struct spw_digest *digest, const struct dl_phdr_info *object)
{
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &object->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
		    (segment->p_flags & PF_R))
			spw_digest_add(digest, segment_bytes(object, segment), segment->p_filesz);
	}
}

static struct spw_digest identify(const struct dl_phdr_info *object)
{
	struct spw_digest digest = { 0 };

	if (!add_build_id(&digest, object))
		add_instructions(&digest, object);
	return digest;
}

static int match_address(struct dl_phdr_info *object, size_t size, void *argument)
{
	struct search *search = argument;

	if (!holds(object, search->address))
		return 0;
	search->place =
		(struct spw_code_place){ identify(object), search->address - object->dlpi_addr };
	return 1;
}

static int match_place(struct dl_phdr_info *object, size_t size, void *argument)
{
	struct search *search = argument;

	search->address = object->dlpi_addr + search->place.offset;
	return holds(object, search->address) &&
	       spw_digest_equal(identify(object), search->place.object);
}

bool spw_code_locate(uintptr_t address, struct spw_code_place *place)
{
	struct search search = { .place.offset = address, .address = address };
	bool found = dl_iterate_phdr(match_address, &search) != 0;

	*place = search.place;
	return found;
}

bool spw_code_find(struct spw_code_place place, uintptr_t *address)
{
	struct search search = { .place = place };
	bool found = dl_iterate_phdr(match_place, &search) != 0;

	*address = search.address;
	return found;
}

void spw_digest_add_code(struct spw_digest *digest, void (*function)(void))
{
	struct spw_code_place place = { .offset = 0 };

	/* Code made at run time has only its address to go by. */
	if (function != NULL)
		(void)spw_code_locate((uintptr_t)function, &place);
	spw_digest_add(digest, &place, sizeof(place));
}
