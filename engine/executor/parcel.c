/*
 * A parcel is a series of aligned *items*, each a copy of one struct or array. One walk over the
 * plan, carry_plan(), serves for measuring, writing and reading, so the three cannot disagree.
 * Wherever the walk meets a pointer, a writer adds an item with what it points to, and a reader
 * aims the pointer at the next item. A pointer that was NULL stays so, and has no item.
 */
#include "engine/executor/parcel.h"

#include "engine/os/code.h"
#include "formats/catalog/catalog.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define ALIGNMENT 16
#define BUFFER_SIZE (64 * SPW_KIB)
/* Many legs may share a broadcast or a configuration. One this large is stored only once. */
#define LEAST_SHARED (4 * SPW_KIB)

enum direction { MEASURING, WRITING, READING };

struct shared_bytes {
	struct spw_slice original;
	uint64_t offset;
};

/* After a failure, the calls that take a porter do nothing. */
struct porter {
	enum direction direction;
	struct spw_env *env;
	uint64_t offset; /* of the next item */
	int rc;

	struct spw_buffer shared; /* of struct shared_bytes */
	struct spw_file file;
	struct spw_buffer
		unwritten; /* the items just before `offset`, which are yet to be written */
	bool is_for_other_hosts;
	struct spw_buffer *image; /* what is being read */
	struct spw_buffer *attached;
};

struct spw_segment_path spw_parcel_path(const struct spw_env *env, uint64_t id)
{
	struct spw_segment_path path;

	(void)snprintf(path.text, sizeof(path.text), "%s/plan-%" PRIu64 SPW_SCRATCH_SUFFIX,
		       env->directory, id);
	return path;
}

/* Items */

static void flush(struct porter *porter)
{
	struct spw_buffer *unwritten = &porter->unwritten;

	if (porter->rc == SPW_OK && unwritten->size > 0)
		porter->rc = spw_file_write(porter->env, &porter->file, unwritten->data,
					    unwritten->size, porter->offset - unwritten->size);
	unwritten->size = 0;
}

static void write_bytes(struct porter *porter, const void *data, size_t size)
{
	if (porter->unwritten.size + size > BUFFER_SIZE)
		flush(porter);
	if (porter->rc == SPW_OK && size > BUFFER_SIZE)
		porter->rc = spw_file_write(porter->env, &porter->file, data, size, porter->offset);
	else if (porter->rc == SPW_OK && size > 0)
		porter->rc = spw_buffer_append(porter->env, &porter->unwritten, data, size);
	porter->offset += size;
}

static void put_item(struct porter *porter, const void *data, size_t size)
{
	static const uint8_t zeros[ALIGNMENT];

	if (porter->direction == MEASURING) {
		porter->offset += spw_round_up(size, ALIGNMENT);
		return;
	}
	write_bytes(porter, data, size);
	write_bytes(porter, zeros, spw_round_up(size, ALIGNMENT) - size);
}

static void refuse_image(struct porter *porter)
{
	if (porter->rc == SPW_OK)
		porter->rc =
			spw_error_set(&porter->env->error, SPW_EIO,
				      "a node cannot make sense of the plan in %.900s: it runs "
				      "another build, or the file system is not coherent",
				      porter->env->directory);
}

static void *item_at(struct porter *porter, uint64_t offset, size_t size)
{
	if (offset > porter->image->size || size > porter->image->size - offset)
		refuse_image(porter);
	return porter->rc == SPW_OK ? porter->image->data + offset : NULL;
}

static void *take_item(struct porter *porter, size_t size)
{
	void *item = item_at(porter, porter->offset, size);

	porter->offset += spw_round_up(size, ALIGNMENT);
	return item;
}

/* Values and pointers. A `field` is the address of a pointer of any type. */

static void *pointer_in(const void *field)
{
	void *pointer;

	memcpy(&pointer, field, sizeof(pointer));
	return pointer;
}

/* Only a reader changes fields, and those lie in its own image. */
static void aim(const void *field, const void *target)
{
	memcpy((void *)field, &target, sizeof(target));
}

static void carry_value(struct porter *porter, void *value, size_t size)
{
	const void *item;

	if (porter->direction != READING) {
		put_item(porter, value, size);
		return;
	}
	item = take_item(porter, size);
	if (item != NULL)
		memcpy(value, item, size);
}

/* Returns whether there is an object, whose own pointers the caller must then carry. */
static bool carry_object(struct porter *porter, const void *field, size_t size)
{
	if (porter->rc < 0 || pointer_in(field) == NULL)
		return false;
	if (porter->direction == READING)
		aim(field, take_item(porter, size));
	else
		put_item(porter, pointer_in(field), size);
	return porter->rc == SPW_OK;
}

/* Where an earlier item has these very bytes, or else 0. Notes where they are about to go. */
static uint64_t find_shared(struct porter *porter, struct spw_slice bytes)
{
	const struct shared_bytes *known = SPW_ITEMS(porter->shared, struct shared_bytes);
	struct shared_bytes fresh = { bytes, porter->offset + ALIGNMENT };

	for (size_t i = 0; i < SPW_LENGTH(porter->shared, struct shared_bytes); i++) {
		if (known[i].original.data == bytes.data && known[i].original.size == bytes.size)
			return known[i].offset;
	}
	porter->rc = spw_buffer_append(porter->env, &porter->shared, &fresh, sizeof(fresh));
	return 0;
}

/* For bytes that hold no pointers. */
static void carry_bytes(struct porter *porter, const void *field, size_t size)
{
	uint64_t earlier = 0;

	if (porter->rc < 0)
		return;
	if (size >= LEAST_SHARED) {
		if (porter->direction != READING)
			earlier = find_shared(porter, spw_bytes(pointer_in(field), size));
		carry_value(porter, &earlier, sizeof(earlier));
	}
	if (earlier == 0)
		(void)carry_object(porter, field, size);
	else if (porter->direction == READING)
		aim(field, item_at(porter, earlier, size));
}

static void carry_slice(struct porter *porter, const struct spw_slice *slice)
{
	carry_bytes(porter, &slice->data, slice->size);
}

static void carry_string(struct porter *porter, const char *const *string)
{
	uint64_t size = 0;

	if (porter->rc < 0 || *string == NULL)
		return;
	if (porter->direction != READING)
		size = strlen(*string) + 1;
	carry_value(porter, &size, sizeof(size));
	carry_bytes(porter, string, size);
}

/* For a function, or a constant table of functions. */
static void carry_code(struct porter *porter, const void *field)
{
	struct spw_error *error = &porter->env->error;
	uintptr_t address = (uintptr_t)pointer_in(field);
	struct spw_code_place place = { .offset = 0 };

	if (porter->rc < 0 || address == 0)
		return;
	if (porter->direction == WRITING && !spw_code_locate(address, &place))
		porter->rc = spw_error_set(error, SPW_EINVAL,
					   "a function made at run time cannot go to a cluster");
	carry_value(porter, &place, sizeof(place));
	if (porter->direction != READING || porter->rc < 0)
		return;
	if (spw_code_find(place, &address))
		memcpy((void *)field, &address, sizeof(address));
	else
		porter->rc = spw_error_set(
			error, SPW_EINVAL,
			"a node has another build of the program or of its libraries; "
			"put the same files on every node");
}

/* The parts of a plan */

static void carry_source_format(struct porter *porter,
				const struct spw_source_format *const *format)
{
	const char *name = porter->direction == READING ? "" : (*format)->name;

	carry_string(porter, &name);
	if (porter->direction != READING || porter->rc < 0)
		return;
	aim(format, spw_source_format_named(name));
	if (*format == NULL)
		refuse_image(porter);
}

static void carry_output_format(struct porter *porter,
				const struct spw_output_format *const *format)
{
	const char *name = porter->direction == READING ? "" : (*format)->name;

	carry_string(porter, &name);
	if (porter->direction != READING || porter->rc < 0)
		return;
	aim(format, spw_output_format_named(name));
	if (*format == NULL)
		refuse_image(porter);
}

static void carry_function(struct porter *porter, const struct spw_function *const *field)
{
	if (!carry_object(porter, field, sizeof(**field)))
		return;
	carry_code(porter, &(*field)->operation);
	carry_code(porter, &(*field)->code);
	carry_code(porter, &(*field)->begin);
	carry_code(porter, &(*field)->end);
	carry_code(porter, &(*field)->release);
	carry_slice(porter, &(*field)->parameters);
	carry_slice(porter, &(*field)->config);
}

/* An array that has a file stays there, and the reader maps it. */
static void carry_paged(struct porter *porter, const struct spw_paged *paged)
{
	if (paged->file == 0) {
		carry_bytes(porter, &paged->bytes.data, paged->bytes.size);
		return;
	}
	if (porter->rc == SPW_OK && porter->is_for_other_hosts)
		porter->rc = spw_paged_flush(porter->env, paged);
	if (porter->rc < 0 || porter->direction != READING)
		return;
	aim(&paged->bytes.data, NULL);
	porter->rc = spw_buffer_append(porter->env, porter->attached, &paged, sizeof(void *));
	if (porter->rc == SPW_OK)
		porter->rc = spw_paged_attach(porter->env, (struct spw_paged *)paged);
}

static void carry_source(struct porter *porter, struct spw_source *const *field)
{
	const struct spw_input *files;

	if (!carry_object(porter, field, sizeof(**field)))
		return;
	files = &(*field)->files;
	carry_source_format(porter, &(*field)->format);
	carry_slice(porter, &(*field)->parameters);
	carry_slice(porter, &(*field)->paths);
	carry_paged(porter, &files->files);
	carry_paged(porter, &files->names);
	carry_string(porter, &files->encoding);
}

static void carry_run(struct porter *porter, const struct spw_run *run)
{
	carry_bytes(porter, &run->segments, run->count * sizeof(*run->segments));
}

static void carry_product(struct porter *porter, const struct spw_product *product)
{
	carry_code(porter, &product->order.function);
	carry_slice(porter, &product->order.config);
	carry_function(porter, &product->combiner);
	if (product->kind == SPW_PRODUCT_BODIES) {
		carry_output_format(porter, &product->style.format);
		carry_slice(porter, &product->style.header);
	}
}

/* Returns how many items of the array the caller must now go through. */
static size_t carry_array(struct porter *porter, const struct spw_buffer *array, size_t item_size)
{
	return carry_object(porter, &array->data, array->size) ? array->size / item_size : 0;
}

static void carry_plan(struct porter *porter, const struct spw_plan *plan)
{
	size_t count = carry_array(porter, &plan->legs, sizeof(struct spw_leg));

	for (size_t i = 0; i < count; i++) {
		carry_source(porter, &spw_plan_leg(plan, i)->source);
		carry_run(porter, &spw_plan_leg(plan, i)->runs[0]);
		carry_run(porter, &spw_plan_leg(plan, i)->runs[1]);
	}
	count = carry_array(porter, &plan->steps, sizeof(struct spw_step));
	for (size_t i = 0; i < count; i++)
		carry_function(porter, &spw_plan_step(plan, i)->function);
	count = carry_array(porter, &plan->sides, sizeof(struct spw_side));
	for (size_t i = 0; i < count; i++) {
		carry_run(porter, &spw_plan_side(plan, i)->run);
		carry_slice(porter, &spw_plan_side(plan, i)->bounds);
		carry_slice(porter, &spw_plan_side(plan, i)->bytes);
	}
	count = carry_array(porter, &plan->cuts, sizeof(struct spw_cut));
	for (size_t i = 0; i < count; i++)
		carry_slice(porter, &SPW_ITEMS(plan->cuts, struct spw_cut)[i].key);
	carry_bytes(porter, &plan->spans.data, plan->spans.size);
	carry_product(porter, &plan->product);
}

static int carry_parcel(struct porter *porter, struct spw_parcel *parcel)
{
	/* This comes first: another build of the library may lay out its structs differently. */
	spw_code *library = (spw_code *)spw_parcel_read;
	bool has_directory = parcel->directory != NULL;

	carry_code(porter, &library);
	carry_value(porter, &has_directory, sizeof(has_directory));
	if (has_directory)
		carry_string(porter, &parcel->directory);
	else
		parcel->directory = NULL;
	if (carry_object(porter, &parcel->plan, sizeof(*parcel->plan)))
		carry_plan(porter, parcel->plan);
	spw_buffer_release(porter->env, &porter->shared);
	return porter->rc;
}

int spw_parcel_measure(struct spw_env *env, const struct spw_plan *plan, size_t *size)
{
	struct porter porter = { .direction = MEASURING, .env = env };
	struct spw_parcel parcel = { .plan = plan };
	int rc = carry_parcel(&porter, &parcel);

	*size = porter.offset;
	return rc;
}

int spw_parcel_write(struct spw_env *env, const struct spw_plan *plan, uint64_t id,
		     bool is_for_other_hosts)
{
	struct porter porter = { .direction = WRITING,
				 .env = env,
				 .is_for_other_hosts = is_for_other_hosts };
	char directory[PATH_MAX];
	struct spw_parcel parcel = { .plan = plan,
				     .directory = getcwd(directory, sizeof(directory)) };

	porter.rc = spw_file_open(env, &porter.file, spw_parcel_path(env, id).text,
				  O_WRONLY | O_CREAT | O_EXCL);
	(void)carry_parcel(&porter, &parcel);
	flush(&porter);
	/* Closing is what shows the file to other hosts. */
	if (porter.rc == SPW_OK)
		porter.rc = spw_file_close(env, &porter.file);
	spw_file_release(env, &porter.file);
	spw_buffer_release(env, &porter.unwritten);
	return porter.rc;
}

static int read_image(struct spw_env *env, const char *path, struct spw_buffer *image)
{
	struct spw_file file = { 0 };
	struct spw_path_status status;
	int rc = spw_file_open(env, &file, path, O_RDONLY);

	if (rc == SPW_OK)
		rc = spw_file_examine(env, &file, &status);
	if (rc == SPW_OK)
		rc = spw_buffer_reserve(env, image, status.size);
	if (rc == SPW_OK)
		rc = spw_file_read(env, &file, image->data, status.size, 0, &image->size);
	spw_file_release(env, &file);
	return rc;
}

int spw_parcel_read(struct spw_env *env, uint64_t id, struct spw_parcel *parcel)
{
	static const struct spw_plan unread;
	struct porter porter = { .direction = READING,
				 .env = env,
				 .image = &parcel->image,
				 .attached = &parcel->attached };

	/* The walk passes over a NULL pointer, so these start as anything else. */
	*parcel = (struct spw_parcel){ .plan = &unread, .directory = "" };
	porter.rc = read_image(env, spw_parcel_path(env, id).text, &parcel->image);
	if (carry_parcel(&porter, parcel) == SPW_OK && porter.offset != parcel->image.size)
		refuse_image(&porter);
	return porter.rc;
}

void spw_parcel_release(struct spw_env *env, struct spw_parcel *parcel)
{
	for (size_t i = 0; i < SPW_LENGTH(parcel->attached, struct spw_paged *); i++)
		spw_paged_detach(SPW_ITEMS(parcel->attached, struct spw_paged *)[i]);
	spw_buffer_release(env, &parcel->attached);
	spw_buffer_release(env, &parcel->image);
}
