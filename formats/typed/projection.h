/*
 * formats/typed/projection.h - a request's columns in the table's types, whatever one file has.
 *
 * A column that the file lacks is null, or comes from its path. One that the file stores in another
 * type is converted, by way of its text.
 */
#ifndef SPW_FORMATS_TYPED_PROJECTION_H
#define SPW_FORMATS_TYPED_PROJECTION_H

#include "formats/columns/parse.h"
#include "formats/parquet/scan.h"
#include "formats/table/request.h"

#define SPW_NOT_STORED SIZE_MAX

struct spw_projected {
	const char *name;
	const struct spw_type *type;
	size_t hint; /* where to start looking among the file's columns, which may share a name */

	/* For the current file */
	size_t stored; /* its index among the scan's columns, or SPW_NOT_STORED */
	bool is_converted;
	struct spw_buffer constant; /* its text, if it is not stored */
	struct spw_builder builder; /* unless the scan's vector will do */
};

struct spw_projection {
	struct spw_arena arena;
	struct spw_cell_parser parser;
	struct spw_buffer text;
	struct spw_projected *columns; /* each once */
	size_t count;
	struct spw_vector *vectors; /* of those */
	size_t *picks; /* the column of each of the request's cells, and then of each written one */
};

/* `projection` is all zero, and is to be released even after a failure. The request must outlive
 * it. */
int spw_projection_init(struct spw_env *env, struct spw_projection *projection,
			const struct spw_table_request *request);
void spw_projection_release(struct spw_projection *projection);

/* Selects the columns in a scan whose file has just been opened. */
int spw_projection_bind(struct spw_projection *projection, const struct spw_table_request *request,
			struct spw_parquet_scan *scan);

/* Called with env->error set, for a value that its new type cannot hold. It becomes null on SPW_OK.
 */
typedef int spw_misfit_fn(void *argument, size_t row);

/* Makes the vectors from the scan's latest. */
int spw_projection_run(struct spw_projection *projection, const struct spw_parquet_scan *scan,
		       size_t rows, spw_misfit_fn *misfit, void *argument);

#endif
