/* tests/engine/support/support.c - what the tests of the public API share. */
#include "tests/engine/support/support.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Far beyond any test's need: it only turns a hang into a failure. */
enum { WATCHDOG_SECONDS = 600 };

static char folder[PATH_MAX];
static char original_directory[PATH_MAX];
static char notices[16384];

/* Set only in the child of run_until_killed(), whose workers inherit it. */
static struct {
	pid_t coordinator;
	const char *place;
	uint64_t number;
} planned_kill;

/* The temporary folder */

int enter_folder(void **state)
{
	const struct rlimit no_core_files = { 0, 0 };
	const char *parent = getenv("TMPDIR");
	char template[PATH_MAX];
	int length;

	(void)state;
	if (!parent || !*parent)
		parent = "/tmp";
	length = snprintf(template, sizeof(template), "%s/spillway-test-XXXXXX", parent);
	assert_in_range(length, 1, sizeof(template) - 1);
	assert_non_null(getcwd(original_directory, sizeof(original_directory)));
	assert_non_null(mkdtemp(template));
	assert_non_null(realpath(template, folder));
	assert_return_code(chdir(folder), errno);
	assert_return_code(setrlimit(RLIMIT_CORE, &no_core_files), errno);
	alarm(WATCHDOG_SECONDS);
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status;
	(void)type;
	(void)walk;
	return remove(path);
}

int leave_folder(void **state)
{
	(void)state;
	alarm(0);
	assert_return_code(chdir(original_directory), errno);
	assert_return_code(nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS), errno);
	return 0;
}

struct CMUnitTest folder_case(const char *name, CMUnitTestFunction test, const void *row)
{
	return (struct CMUnitTest){
		.name = name,
		.test_func = test,
		.setup_func = enter_folder,
		.teardown_func = leave_folder,
		.initial_state = (void *)row,
	};
}

/* Files */

static FILE *open_file(const char *path, const char *mode)
{
	FILE *file = fopen(path, mode);

	if (!file)
		fail_msg("opening %s: %s", path, strerror(errno));
	return file;
}

FILE *create_file(const char *path)
{
	return open_file(path, "we");
}

void print_to(FILE *file, const char *format, ...)
{
	va_list arguments;
	int written;

	va_start(arguments, format);
	written = vfprintf(file, format, arguments);
	va_end(arguments);
	assert_return_code(written, errno);
}

void close_file(FILE *file)
{
	assert_false(ferror(file));
	assert_return_code(fclose(file), errno);
}

void write_bytes(const char *path, struct spw_slice bytes)
{
	FILE *file = create_file(path);

	assert_int_equal(fwrite(bytes.data, 1, bytes.size, file), bytes.size);
	close_file(file);
}

void write_text(const char *path, const char *text)
{
	write_bytes(path, spw_string(text));
}

void write_numbers(const char *path, uint64_t count)
{
	FILE *file = create_file(path);

	for (uint64_t number = 0; number < count; number++)
		print_to(file, "%" PRIu64 "\n", number);
	close_file(file);
}

char *read_file(const char *path, size_t *size)
{
	FILE *file = open_file(path, "re");
	struct stat status;
	size_t length;
	char *bytes;

	assert_return_code(fstat(fileno(file), &status), errno);
	length = (size_t)status.st_size;
	bytes = calloc(length + 1, 1);
	assert_non_null(bytes);
	assert_int_equal(fread(bytes, 1, length, file), length);
	close_file(file);
	if (size)
		*size = length;
	return bytes;
}

char *read_part(const char *directory, unsigned partition)
{
	char path[PATH_MAX];
	int length = snprintf(path, sizeof(path), "%s/part-%05u", directory, partition);

	assert_in_range(length, 1, sizeof(path) - 1);
	return read_file(path, NULL);
}

bool file_exists(const char *path)
{
	if (access(path, F_OK) == 0)
		return true;
	assert_int_equal(errno, ENOENT);
	return false;
}

size_t count_entries(const char *directory)
{
	DIR *listing = opendir(directory);
	const struct dirent *entry;
	size_t count = 0;

	assert_non_null(listing);
	while ((entry = readdir(listing))) {
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			count++;
	}
	assert_return_code(closedir(listing), errno);
	return count;
}

static void print_excerpt(const char *label, struct spw_slice bytes, size_t offset)
{
	enum { MARGIN = 40 };
	const unsigned char *data = bytes.data;
	size_t start = offset > MARGIN ? offset - MARGIN : 0;

	print_error("  %s (%zu bytes): ", label, bytes.size);
	for (size_t i = start; i < bytes.size && i < offset + MARGIN; i++) {
		if (data[i] >= ' ' && data[i] <= '~')
			print_error("%c", data[i]);
		else
			print_error("\\x%02x", data[i]);
	}
	print_error("\n");
}

bool file_has_bytes(const char *path, struct spw_slice expected)
{
	const char *wanted = expected.data;
	size_t size;
	char *found = read_file(path, &size);
	size_t offset = 0;
	bool equal;

	while (offset < size && offset < expected.size && found[offset] == wanted[offset])
		offset++;
	equal = offset == size && offset == expected.size;
	if (!equal) {
		print_error("%s differs at byte %zu\n", path, offset);
		print_excerpt("found", spw_bytes(found, size), offset);
		print_excerpt("expected", expected, offset);
	}
	free(found);
	return equal;
}

bool files_are_equal(const char *path, const char *expected_path)
{
	size_t size;
	char *expected = read_file(expected_path, &size);
	bool equal = file_has_bytes(path, spw_bytes(expected, size));

	free(expected);
	return equal;
}

/* Jobs */

static void keep_notice(void *argument, const char *message)
{
	size_t used = strlen(notices);

	(void)argument;
	if (snprintf(notices + used, sizeof(notices) - used, "%s\n", message) < 0)
		abort();
}

spw_job *new_job(const char *memory, const char *workers)
{
	spw_job *job;

	/* This process is the coordinator: earlier tests' models would count as its memory. */
	malloc_trim(0);
	job = spw_job_new();
	assert_non_null(job);
	assert_ok(job, spw_job_set(job, "memory", memory));
	assert_ok(job, spw_job_set(job, "workers", workers));
	notices[0] = '\0';
	spw_job_on_notice(job, keep_notice, NULL);
	return job;
}

void finish_job(spw_job *job)
{
	assert_ok(job, spw_job_finish(job));
	spw_job_free(job);
}

bool was_noticed(const char *text)
{
	return notices[0] != '\0' && strstr(notices, text) != NULL;
}

spw_dataset *read_units(spw_job *job, const char *path, enum spw_text_unit unit)
{
	const struct spw_text_options options = { .unit = unit };

	return spw_read_text(job, &path, 1, &options);
}

spw_dataset *read_lines(spw_job *job, const char *path)
{
	return spw_read_text(job, &path, 1, NULL);
}

int save_ints(spw_dataset *dataset, const char *path)
{
	const struct spw_save_options options = { .format = SPW_VALUE_INT };

	return spw_save_text(dataset, path, &options);
}

bool result_is(const spw_job *job, int result, int expected, const char *text)
{
	const char *error = result < 0 ? spw_job_error(job) : "";

	if (result == expected && (!text || strstr(error, text)))
		return true;
	print_error("found %d \"%s\", expected %d \"%s\"\n", result, error, expected,
		    text ? text : "");
	return false;
}

void assert_within_budget(int64_t peak_bytes, int64_t budget_bytes)
{
#ifdef __SANITIZE_ADDRESS__
	/* Shadow memory and the quarantine are in the figure, but not in the budget. */
	(void)peak_bytes;
	(void)budget_bytes;
#else
	assert_in_range(peak_bytes, 1, budget_bytes);
#endif
}

/* Jobs in a child process */

/* cmocka's handlers would turn a crash into a second process that runs the tests. */
static bool restore_crash_signals(void)
{
	static const int signals[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS };

	for (size_t i = 0; i < COUNT_OF(signals); i++) {
		if (signal(signals[i], SIG_DFL) == SIG_ERR)
			return false;
	}
	return true;
}

static bool prepare_child(const struct child_job *child)
{
	const struct rlimit limit = { child->open_file_limit, child->open_file_limit };

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || !restore_crash_signals())
		return false;
	return child->open_file_limit == 0 || setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

/* Returns the child's exit status. */
static int child_main(const struct child_job *child, struct child_figures *figures)
{
	spw_job *job = prepare_child(child) ? spw_job_new() : NULL;
	int result;

	if (!job) {
		perror("preparing the child");
		return EXIT_FAILURE;
	}
	result = spw_job_set(job, "memory", child->memory);
	if (result == SPW_OK)
		result = spw_job_set(job, "workers", child->workers);
	if (result == SPW_OK)
		result = child->program(job, child->argument);
	if (result == SPW_OK)
		result = spw_job_finish(job);
	if (result != SPW_OK)
		print_error("the child's job failed with %d: %s\n", result, spw_job_error(job));
	figures->runs_written = spw_job_stat(job, "runs_written");
	figures->merge_passes = spw_job_stat(job, "merge_passes");
	figures->peak_memory_bytes = spw_job_stat(job, "peak_memory_bytes");
	spw_job_free(job);
	return result == SPW_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

static pid_t fork_child(void)
{
	pid_t process;

	malloc_trim(0);
	/* Adopts orphaned workers, so that none is still writing when the next start begins. */
	assert_return_code(prctl(PR_SET_CHILD_SUBREAPER, 1), errno);
	assert_return_code(fflush(NULL), errno);
	process = fork();
	assert_return_code(process, errno);
	return process;
}

/* Returns the wait status of `process`, once all its descendants have ended as well. */
static int wait_for_family(pid_t process)
{
	int status;

	assert_int_equal(waitpid(process, &status, 0), process);
	while (wait(NULL) > 0)
		continue;
	assert_int_equal(errno, ECHILD);
	return status;
}

struct child_figures run_in_child(const struct child_job *child)
{
	struct child_figures figures;
	struct child_figures *shared;
	pid_t process;
	int status;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	assert_true(shared != MAP_FAILED);
	process = fork_child();
	if (process == 0)
		_exit(child_main(child, shared));
	status = wait_for_family(process);
	figures = *shared;
	assert_return_code(munmap(shared, sizeof(*shared)), errno);
	assert_int_equal(status, 0);
	return figures;
}

void run_until_killed(const struct child_job *child, const char *place, uint64_t number)
{
	pid_t process = fork_child();
	int status;

	if (process == 0) {
		struct child_figures unused;

		planned_kill.coordinator = getpid();
		planned_kill.place = place;
		planned_kill.number = number;
		_exit(child_main(child, &unused));
	}
	status = wait_for_family(process);
	if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
		fail_msg("not killed at %s %" PRIu64 ": wait status %#x", place, number, status);
}

/* For user functions */

void kill_point(const char *place, uint64_t number)
{
	if (planned_kill.coordinator == 0 || number != planned_kill.number)
		return;
	if (strcmp(place, planned_kill.place) != 0)
		return;
	if (kill(planned_kill.coordinator, SIGKILL) != 0)
		abort();
}

bool first_time(const char *marker)
{
	int descriptor = open(marker, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (descriptor < 0 && errno == EEXIST)
		return false;
	if (descriptor < 0 || close(descriptor) != 0)
		abort();
	return true;
}

void tally_add(const char *path)
{
	int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	if (descriptor < 0 || write(descriptor, "|", 1) != 1 || close(descriptor) != 0)
		abort();
}

size_t tally_take(const char *path)
{
	size_t count;

	if (!file_exists(path))
		return 0;
	free(read_file(path, &count));
	assert_return_code(unlink(path), errno);
	return count;
}

uint64_t parse_number(struct spw_slice text)
{
	const char *digits = text.data;
	uint64_t number = 0;

	for (size_t i = 0; i < text.size && digits[i] >= '0' && digits[i] <= '9'; i++)
		number = number * 10 + (uint64_t)(digits[i] - '0');
	return number;
}

/* The sample job */

/* Padded, so that byte order is numeric order. */
#define SAMPLE_KEY_FORMAT "%08" PRIu64

const struct sample default_sample = { .seed = 1, .keys = SAMPLE_KEYS };

struct sample_record {
	uint64_t key;
	uint64_t value[SAMPLE_VALUE_WORDS];
};

static struct sample_record sample_record(const struct sample *sample, uint64_t number)
{
	uint64_t state = random_at(sample->seed, number);
	struct sample_record record;

	record.key = random_next(&state) % sample->keys;
	for (size_t i = 0; i < COUNT_OF(record.value); i++)
		record.value[i] = random_next(&state);
	return record;
}

int sample_emit(spw_call *call, const struct sample *sample, uint64_t number)
{
	struct sample_record record = sample_record(sample, number);
	char key[24];
	int result;

	kill_point("map", number);
	if (snprintf(key, sizeof(key), SAMPLE_KEY_FORMAT, record.key) < 0)
		return spw_fail(call, "formatting a key");
	result = spw_counter_add(call, "mapped", 1);
	if (result < 0)
		return result;
	return spw_emit(call, spw_string(key), spw_bytes(record.value, sizeof(record.value)));
}

int sample_map(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	(void)value;
	return sample_emit(call, spw_config(call), parse_number(key));
}

/* Goes word by word, so values that a combiner has concatenated give the same digest. */
uint64_t sample_digest(uint64_t digest, struct spw_slice value)
{
	const char *bytes = value.data;
	uint64_t word;

	for (size_t offset = 0; offset + sizeof(word) <= value.size; offset += sizeof(word)) {
		memcpy(&word, bytes + offset, sizeof(word));
		word ^= digest;
		digest = random_next(&word);
	}
	return digest + value.size % sizeof(word);
}

uint64_t sample_digest_values(spw_values *values, uint64_t values_read)
{
	uint64_t limit = values_read ? values_read : UINT64_MAX;
	uint64_t digest = 0;
	struct spw_slice value;

	for (uint64_t count = 0; count < limit && spw_values_next(values, &value); count++)
		digest = sample_digest(digest, value);
	return digest;
}

int sample_reduce(spw_call *call, struct spw_slice key, spw_values *values)
{
	const struct sample *sample = spw_config(call);
	int result;

	kill_point("reduce", parse_number(key));
	result = spw_counter_add(call, "reduced", 1);
	if (result < 0)
		return result;
	return spw_emit_int(call, key, (int64_t)sample_digest_values(values, sample->values_read));
}

struct sample_group {
	uint64_t count;
	uint64_t digest;
};

static void add_to_model(struct sample_group *groups, const struct sample *sample, uint64_t number)
{
	struct sample_record record = sample_record(sample, number);
	struct sample_group *group = &groups[record.key];

	if (sample->values_read != 0 && group->count == sample->values_read)
		return;
	group->digest = sample_digest(group->digest, spw_bytes(record.value, sizeof(record.value)));
	group->count++;
}

void write_sample_answer(const char *path, const char *input_path, const struct sample *sample)
{
	struct sample_group *groups = calloc(sample->keys, sizeof(*groups));
	FILE *input = open_file(input_path, "re");
	FILE *answer = create_file(path);
	size_t capacity = 0;
	char *line = NULL;

	assert_non_null(groups);
	while (getline(&line, &capacity, input) > 0)
		add_to_model(groups, sample, parse_number(spw_string(line)));
	for (uint64_t key = 0; key < sample->keys; key++) {
		int64_t digest = (int64_t)groups[key].digest;

		if (groups[key].count > 0)
			print_to(answer, SAMPLE_KEY_FORMAT "\t%" PRId64 "\n", key, digest);
	}
	close_file(answer);
	close_file(input);
	free(line);
	free(groups);
}
