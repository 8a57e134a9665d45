/* The checkpoint store against a plain model, and against damage, full disks and kills. */
#include "tests/engine/support/support.h"

#include "engine/checkpoint/db.h"
#include "engine/checkpoint/db_txn.h"
#include "engine/os/isolate.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define KEYS 1000 /* "000" to "999" */
#define KEY_SIZE 3
#define LARGEST_VALUE 20000

static struct spw_env env;
static struct spw_db *store;
static uint64_t model[KEYS]; /* the seed of each value; 0 if there is none */

static int set_up(void **state)
{
	spw_env_init(&env, 16 * SPW_MIB);
	env.directory = ".";
	memset(model, 0, sizeof(model));
	return enter_folder(state);
}

static void close_store(void)
{
	spw_db_close(store);
	store = NULL;
}

static int tear_down(void **state)
{
	close_store();
	spw_env_release(&env);
	return leave_folder(state) != 0 || env.budget.used != 0;
}

static int try_open(enum spw_db_start *start)
{
	close_store();
	return spw_db_open(&store, &env, 0, start);
}

static enum spw_db_start reopen(void)
{
	enum spw_db_start start;

	if (try_open(&start) != SPW_OK)
		fail_msg("%s", env.error.message);
	return start;
}

/* Some are empty, and some take several pages. */
static struct spw_slice value_of(uint64_t seed)
{
	static uint8_t bytes[LARGEST_VALUE];
	size_t size = random_next(&seed) % (seed % 32 == 0 ? LARGEST_VALUE : 200);

	for (size_t i = 0; i < size; i++)
		bytes[i] = (uint8_t)random_next(&seed);
	return spw_bytes(bytes, size);
}

static void put(size_t number, uint64_t seed)
{
	char key[24];
	struct spw_slice value = value_of(seed);
	size_t half = value.size / 2;
	struct spw_slice pieces[] = {
		{ value.data, half },
		{ (const uint8_t *)value.data + half, value.size - half },
	};

	(void)snprintf(key, sizeof(key), "%03zu", number);
	spw_db_put(store, spw_string(key), pieces, COUNT_OF(pieces));
	model[number] = seed;
}

static void change_at_random(uint64_t *random, size_t changes)
{
	for (size_t i = 0; i < changes; i++) {
		size_t number = random_next(random) % KEYS;
		char prefix[24];

		put(number, random_next(random) | 1U << 20);
		if (random_next(random) % 20 != 0)
			continue;
		number = random_next(random) % (KEYS / 10);
		(void)snprintf(prefix, sizeof(prefix), "%02zu", number);
		spw_db_remove_prefix(store, spw_string(prefix));
		memset(&model[number * 10], 0, 10 * sizeof(model[0]));
	}
	assert_int_equal(spw_db_commit(store), SPW_OK);
}

static size_t next_in_model(size_t from)
{
	while (from < KEYS && model[from] == 0)
		from++;
	return from;
}

static int check_entry(void *argument, struct spw_slice key, struct spw_slice value)
{
	size_t *next = argument;

	*next = next_in_model(*next);
	assert_int_equal(key.size, KEY_SIZE);
	assert_int_equal(parse_number(key), *next);
	assert_int_equal(spw_compare(value, value_of(model[*next])), 0);
	++*next;
	return SPW_OK;
}

static void check_range(const char *prefix, size_t first, size_t end)
{
	assert_int_equal(spw_db_scan(store, spw_string(prefix), check_entry, &first), SPW_OK);
	assert_in_range(first, 0, end);
	assert_in_range(next_in_model(first), end, KEYS);
}

static void check_all(void)
{
	check_range("", 0, KEYS);
}

static void fill(size_t commits, size_t changes)
{
	uint64_t random = 1;

	assert_int_equal(reopen(), SPW_DB_NEW);
	for (size_t i = 0; i < commits; i++)
		change_at_random(&random, changes);
}

static void matches_a_model_as_it_grows_and_reopens(void **state)
{
	uint64_t random = 2;

	(void)state;
	fill(1, 3000); /* outgrows the first map */
	for (int round = 0; round < 20; round++) {
		change_at_random(&random, 1 + random_next(&random) % 500);
		if (round % 4 == 0)
			assert_int_equal(reopen(), SPW_DB_RESUMED);
		check_all();
		check_range("4", 400, 500);
		check_range("99", 990, KEYS);
	}
	spw_db_remove_prefix(store, spw_string(""));
	assert_int_equal(spw_db_commit(store), SPW_OK);
	memset(model, 0, sizeof(model));
	assert_int_equal(reopen(), SPW_DB_RESUMED);
	check_all();
	assert_int_equal(count_entries("."), 1);
}

static void is_new_until_committed_and_when_asked(void **state)
{
	enum spw_db_start start;

	(void)state;
	assert_int_equal(reopen(), SPW_DB_NEW);
	spw_db_put(store, spw_string("001"), NULL, 0);
	check_all();
	assert_int_equal(count_entries("."), 0);
	fill(1, 10);
	close_store();
	assert_int_equal(spw_db_open(&store, &env, SPW_DB_FRESH, &start), SPW_OK);
	assert_int_equal(start, SPW_DB_NEW);
	assert_int_equal(reopen(), SPW_DB_NEW);
}

static int remove_and_stop(void *argument, struct spw_slice key, struct spw_slice value)
{
	(void)value;
	check_all();
	spw_db_remove_prefix(store, key);
	*(size_t *)argument = parse_number(key);
	return SPW_EDATA;
}

static void a_visitor_may_scan_note_changes_and_fail(void **state)
{
	size_t removed = KEYS;

	(void)state;
	fill(1, 50);
	assert_int_equal(spw_db_scan(store, spw_string(""), remove_and_stop, &removed), SPW_EDATA);
	assert_int_equal(removed, next_in_model(0));
	assert_int_equal(spw_db_commit(store), SPW_OK);
	model[removed] = 0;
	check_all();
}

static int disk_is_full(void *argument, enum spw_io_step step, const char *path)
{
	(void)path;
	return step == *(enum spw_io_step *)argument ? ENOSPC : 0;
}

static void fail_step(enum spw_io_step step)
{
	static enum spw_io_step failing;

	failing = step;
	env.io.fault = disk_is_full;
	env.io.fault_argument = &failing;
}

static void check_refused(struct spw_slice key, size_t size, int code, const char *mention)
{
	struct spw_slice value = { calloc(1, size), size };

	assert_non_null(value.data);
	spw_db_remove_prefix(store, spw_string("1"));
	spw_db_put(store, key, &value, 1);
	spw_db_remove_prefix(store, spw_string("2"));
	free((void *)value.data);
	assert_int_equal(spw_db_commit(store), code);
	assert_non_null(strstr(env.error.message, mention));
	assert_int_equal(spw_db_commit(store), SPW_OK);
	check_all();
}

static void a_failed_commit_changes_nothing(void **state)
{
	static const char long_key[SPW_LONGEST_DB_KEY + 1];
	struct spw_slice key = spw_string("000");
	struct rlimit usual;

	(void)state;
	fill(2, 100);
	check_refused(spw_bytes(long_key, sizeof(long_key)), 1, SPW_EINVAL, "too long");
	check_refused(key, env.budget.limit, SPW_EMEMORY, "memory");
	fail_step(SPW_IO_COMMIT);
	check_refused(key, 1, SPW_EIO, "No space left");
	env.io.fault = NULL;

	assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
	assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ SPW_MIB, usual.rlim_max }), 0);
	check_refused(key, 2 * SPW_MIB, SPW_EIO, "File too large");
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);

	put(5, 5);
	assert_int_equal(spw_db_commit(store), SPW_OK);
	assert_int_equal(reopen(), SPW_DB_RESUMED);
	check_all();
}

static void a_failed_check_is_not_damage(void **state)
{
	static const enum spw_io_step steps[] = { SPW_IO_OPEN, SPW_IO_READ, SPW_IO_COMMIT,
						  SPW_IO_SYNC, SPW_IO_RENAME };
	enum spw_db_start start;

	(void)state;
	fill(2, 100);
	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		fail_step(steps[i]);
		assert_int_equal(try_open(&start), SPW_EIO);
		assert_int_equal(env.error.system_error, ENOSPC);
		assert_int_equal(count_entries("."), 1);
	}
	env.io.fault = NULL;
	assert_int_equal(reopen(), SPW_DB_RESUMED);
	check_all();
}

static int count_entry(void *argument, struct spw_slice key, struct spw_slice value)
{
	(void)key;
	(void)value;
	++*(size_t *)argument;
	return SPW_OK;
}

/* The store must come back whole, or be called damaged and be empty. True if the latter. */
static bool open_damaged(const void *bytes, size_t size)
{
	size_t entries = 0;

	close_store();
	write_bytes(SPW_DB_NAME, spw_bytes(bytes, size));
	if (reopen() == SPW_DB_RESUMED) {
		check_all();
		return false;
	}
	assert_int_equal(spw_db_scan(store, spw_string(""), count_entry, &entries), SPW_OK);
	assert_int_equal(entries + count_entries("."), 0);
	return true;
}

static void damage_never_gives_wrong_data(void **state)
{
	enum { PAGE_HEADERS = 160, ROUNDS = 90 };
	uint64_t random = 3;
	size_t noticed = 0;
	size_t size;
	uint8_t *file;

	(void)state;
	fill(5, 30);
	file = (uint8_t *)read_file(SPW_DB_NAME, &size);
	assert_false(open_damaged(file, size));
	assert_true(open_damaged(file, 0));
	assert_true(open_damaged(file + 1, size - 1));
	for (size_t cut = 100; cut < size; cut += 2 * SPW_PAGE - 50)
		noticed += open_damaged(file, cut);

	/* Every field of LMDB's two headers, then the starts of other pages, then anywhere. */
	for (size_t round = 0; round < PAGE_HEADERS / 2 + 2 * ROUNDS; round++) {
		size_t at = random_next(&random) % size;
		uint8_t flip = (uint8_t)(1U << random_next(&random) % 8);

		if (round < PAGE_HEADERS / 2)
			at = round % 2 * SPW_PAGE + round / 2 * 4;
		else if (round % 2 == 0)
			at = spw_round_down(at, SPW_PAGE) + at % 24;
		file[at] ^= flip;
		noticed += open_damaged(file, size);
		file[at] ^= flip;
	}
	assert_in_range(noticed, ROUNDS / 3, 2 * ROUNDS);
	free(file);
}

static void going_back_a_commit_is_damage(void **state)
{
	const size_t transaction_number = 144; /* in a header page */
	size_t size;
	char *file;

	(void)state;
	fill(5, 30);
	file = read_file(SPW_DB_NAME, &size);
	assert_int_equal(file[SPW_PAGE + transaction_number], 5);
	file[SPW_PAGE + transaction_number] = 3;
	assert_true(open_damaged(file, size));
	free(file);
}

/* Opens the file behind the store's back, with the cursor at the root. */
static MDB_env *tamper(struct spw_txn *txn)
{
	MDB_env *lmdb;

	fill(1, 30);
	close_store();
	assert_int_equal(mdb_env_create(&lmdb), 0);
	assert_int_equal(mdb_env_open(lmdb, SPW_DB_NAME, MDB_NOSUBDIR | MDB_NOLOCK, 0600), 0);
	assert_int_equal(spw_txn_begin(txn, lmdb, 0), 0);
	assert_int_equal(spw_txn_read_root(txn), 0);
	return lmdb;
}

static void a_lost_entry_is_damage(void **state)
{
	struct spw_txn txn = { 0 };
	MDB_env *lmdb = tamper(&txn);

	(void)state;
	assert_int_equal(spw_txn_move(&txn, MDB_LAST), 0);
	assert_int_equal(mdb_cursor_del(txn.cursor, 0), 0);
	assert_int_equal(spw_txn_end(&txn, true), 0);
	mdb_env_close(lmdb);
	assert_int_equal(reopen(), SPW_DB_DAMAGED);
}

static void a_later_version_is_refused_and_kept(void **state)
{
	uint64_t root[] = { SPW_DB_VERSION + 1, 0 };
	MDB_val key = { 1, (char[]){ 0 } };
	MDB_val stored = { sizeof(root), root };
	struct spw_txn txn = { 0 };
	MDB_env *lmdb = tamper(&txn);
	enum spw_db_start start;

	(void)state;
	spw_entry_seal(key, stored);
	assert_int_equal(mdb_cursor_put(txn.cursor, &key, &stored, 0), 0);
	assert_int_equal(spw_txn_end(&txn, true), 0);
	mdb_env_close(lmdb);
	assert_int_equal(try_open(&start), SPW_EINVAL);
	assert_non_null(strstr(env.error.message, "later"));
	assert_true(file_exists(SPW_DB_NAME));
}

static size_t count_inherited_descriptors(void)
{
	size_t count = 0;

	for (int fd = 0; fd < 256; fd++)
		count += fcntl(fd, F_GETFD) == 0;
	return count;
}

static size_t resident_kib_of_store(void)
{
	FILE *maps = fopen("/proc/self/smaps", "re");
	char line[PATH_MAX];
	bool inside = false;

	assert_non_null(maps);
	while (fgets(line, sizeof(line), maps) != NULL && !(inside && strstr(line, "Rss:") == line))
		inside |= strstr(line, SPW_DB_NAME) != NULL;
	assert_int_equal(fclose(maps), 0);
	assert_true(inside);
	return strtoul(line + strlen("Rss:"), NULL, 10);
}

static void keeps_no_pages_and_passes_on_no_descriptor(void **state)
{
	size_t inherited = count_inherited_descriptors();

	(void)state;
	fill(2, 1000);
	assert_int_equal(resident_kib_of_store(), 0);
	check_all();
	assert_int_equal(resident_kib_of_store(), 0);
	assert_int_equal(count_inherited_descriptors(), inherited);
}

/* Signal 0 stands for a hang. */
static int die_of(struct spw_env *own, const void *signal_number)
{
	(void)own;
	while (raise(*(const int *)signal_number) == 0 && *(const int *)signal_number == 0)
		continue;
	return SPW_DONE;
}

static void isolation_tells_a_crash_from_a_kill_with_sigchld_ignored(void **state)
{
	(void)state;
	assert_true(signal(SIGCHLD, SIG_IGN) != SIG_ERR);
	assert_int_equal(spw_isolate(&env, die_of, &(int){ SIGSEGV }, 60), SPW_ECORRUPT);
	assert_int_equal(spw_isolate(&env, die_of, &(int){ 0 }, 1), SPW_ECORRUPT);
	assert_int_equal(spw_isolate(&env, die_of, &(int){ SIGKILL }, 60), SPW_EIO);
	assert_int_equal(spw_isolate(&env, die_of, &(int){ SIGINT }, 60), SPW_DONE);
	fill(1, 10);
	assert_int_equal(reopen(), SPW_DB_RESUMED);
	assert_true(signal(SIGCHLD, SIG_DFL) != SIG_ERR);
}

#define STORE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(matches_a_model_as_it_grows_and_reopens),
		STORE_TEST(is_new_until_committed_and_when_asked),
		STORE_TEST(a_visitor_may_scan_note_changes_and_fail),
		STORE_TEST(a_failed_commit_changes_nothing),
		STORE_TEST(a_failed_check_is_not_damage),
		STORE_TEST(damage_never_gives_wrong_data),
		STORE_TEST(going_back_a_commit_is_damage),
		STORE_TEST(a_lost_entry_is_damage),
		STORE_TEST(a_later_version_is_refused_and_kept),
		STORE_TEST(keeps_no_pages_and_passes_on_no_descriptor),
		STORE_TEST(isolation_tells_a_crash_from_a_kill_with_sigchld_ignored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
