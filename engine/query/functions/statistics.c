/*
 * engine/query/functions/statistics.c - sums of doubles, and the statistics that are made of them.
 *
 * Adding doubles rounds, so a plain sum depends on the order, and so on workers and memory. Here
 * the whole range of doubles is cut into fixed *bins* of 64 bits. A number is split among the two
 * bins that it overlaps, and each bin adds its shares as integers. Only the highest three bins that
 * any number has reached are kept. Nothing carries from bin to bin before the end, so which bits
 * are lost depends only on the greatest number, and they lie at least 128 bits below it.
 */
#include "engine/query/functions/aggregator.h"
#include "engine/query/functions/families.h"

#include <float.h>
#include <math.h>

#define BINS 3
#define LEAST_EXPONENT (-1074)

/* A variance is the small difference of large sums, so the last step needs their 113 best bits. */
#if LDBL_MANT_DIG >= 113
typedef long double quad;
#else
__extension__ typedef __float128 quad;
#endif

enum { HAS_NAN = 1, HAS_INFINITY = 2, HAS_MINUS_INFINITY = 4 };

struct total {
	sql_state_int128 bins[BINS]; /* the highest first */
	int64_t top;                 /* the number of the highest bin */
	uint64_t specials;
};

static void raise_top(struct total *total, int64_t top)
{
	for (int64_t i = BINS - 1, by = top - total->top; i >= 0; i--)
		total->bins[i] = i >= by ? total->bins[i - by] : 0;
	total->top = top;
}

SPW_INLINE void total_add(struct total *total, double real)
{
	uint64_t bits = (uint64_t)sql_of_real(real).integer;
	unsigned exponent = bits >> 52 & 0x7ff;
	unsigned position = exponent - (exponent > 0);
	spw_uint128 shares =
		(spw_uint128)((bits & ((UINT64_C(1) << 52) - 1)) | (uint64_t)(exponent > 0) << 52)
		<< position % 64;
	int64_t upper = position / 64 + 1;

	if (SPW_UNLIKELY(exponent == 0x7ff)) {
		total->specials |= isnan(real) ? HAS_NAN
				   : real > 0  ? HAS_INFINITY
					       : HAS_MINUS_INFINITY;
		return;
	}
	if (SPW_UNLIKELY(upper - (shares >> 64 == 0) > total->top))
		raise_top(total, upper - (shares >> 64 == 0));
	for (int64_t i = 0; i < 2; i++) {
		uint64_t bin = (uint64_t)(total->top - upper + i);
		spw_int128 share = (uint64_t)(i == 0 ? shares >> 64 : shares);

		if (bin < BINS)
			total->bins[bin] += real < 0 ? -share : share;
	}
}

static void total_merge(struct total *total, struct total other)
{
	if (total->top < other.top)
		raise_top(total, other.top);
	else
		raise_top(&other, total->top);
	for (size_t i = 0; i < BINS; i++)
		total->bins[i] += other.bins[i];
	total->specials |= other.specials;
}

static quad total_value(const struct total *total)
{
	quad sum = 0;

	if (total->specials == HAS_INFINITY || total->specials == HAS_MINUS_INFINITY)
		return total->specials == HAS_INFINITY ? INFINITY : -INFINITY;
	if (total->specials != 0)
		return NAN;
	for (size_t i = 0; i < BINS; i++)
		sum = sum * (quad)0x1p64 + (quad)total->bins[i];
	return sum * (quad)ldexpl(1, 64 * ((int)total->top - (BINS - 1)) + LEAST_EXPONENT);
}

/* The count, and the totals of x, and for a covariance also of y and of their product. */
struct moments {
	uint64_t count;
	struct total totals[3];
};

enum statistic { SUM, MEAN, OF_POPULATION, OF_SAMPLE };

static void moments_add(const struct sql_fold *fold, uint64_t *const *groups,
			const struct sql_vector *args, size_t count)
{
	bool has_pairs = fold->expr->args.count == 2;

	for (size_t i = 0; i < count; i++) {
		struct moments *moments = sql_state_in(fold, groups[i]);
		double x = args[0].reals[i];

		moments->count++;
		total_add(&moments->totals[0], x);
		if (has_pairs) {
			double y = args[1].reals[i];

			total_add(&moments->totals[1], y);
			total_add(&moments->totals[2], x * y);
			/* What the product lost to rounding. */
			total_add(&moments->totals[2], fma(x, y, -(x * y)));
		}
	}
}

static void moments_merge(const struct sql_fold *fold, void *state, const void *later)
{
	struct moments *moments = state;
	const struct moments *other = later;

	moments->count += other->count;
	for (size_t i = 0; i < 2 * fold->expr->args.count - 1; i++)
		total_merge(&moments->totals[i], other->totals[i]);
}

static struct sql_item moments_finish(const struct sql_fold *fold, const void *state)
{
	const struct moments *moments = state;
	enum statistic statistic = fold->expr->function->variant;
	quad count = (quad)moments->count;
	quad result = total_value(&moments->totals[0]);

	if (moments->count <= (statistic == OF_SAMPLE))
		return sql_null_item(&sql_double);
	if (statistic >= OF_POPULATION) {
		quad products = total_value(&moments->totals[2]);
		quad noise = (products < 0 ? -products : products) * (quad)0x1p-108;

		result = products - result / count * total_value(&moments->totals[1]);
		result = result > -noise && result < noise ? 0 : result;
	}
	return (struct sql_item){
		.value.real =
			(double)(statistic == SUM ? result
						  : result / (count - (statistic == OF_SAMPLE)))
	};
}

static const struct sql_aggregator of_one = { 1 + sizeof(struct total) / 8, false, moments_add,
					      moments_merge, moments_finish };
static const struct sql_aggregator of_two = { sizeof(struct moments) / 8, false, moments_add,
					      moments_merge, moments_finish };

/* The count, and the totals of x up to its fourth power, each to 113 bits. */
struct powers {
	uint64_t count;
	struct total totals[4];
};

enum { SKEWNESS, KURTOSIS };

static void powers_add(const struct sql_fold *fold, uint64_t *const *groups,
		       const struct sql_vector *args, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct powers *powers = sql_state_in(fold, groups[i]);
		quad power = 1;

		powers->count++;
		for (size_t exponent = 0; exponent < SPW_COUNT(powers->totals); exponent++) {
			quad rest;

			power *= args[0].reals[i];
			rest = power;
			/* Three doubles hold a quad. */
			for (int part = 0; part < 3; part++) {
				total_add(&powers->totals[exponent], (double)rest);
				rest -= (double)rest;
			}
		}
	}
}

static void powers_merge(const struct sql_fold *fold, void *state, const void *later)
{
	struct powers *powers = state;
	const struct powers *other = later;

	powers->count += other->count;
	for (size_t i = 0; i < SPW_COUNT(powers->totals); i++)
		total_merge(&powers->totals[i], other->totals[i]);
}

static struct sql_item powers_finish(const struct sql_fold *fold, const void *state)
{
	const struct powers *powers = state;
	quad means[SPW_COUNT(powers->totals)];
	quad mean, variance, third, fourth;

	for (size_t i = 0; i < SPW_COUNT(means); i++)
		means[i] = total_value(&powers->totals[i]) / (quad)spw_max(powers->count, 1);
	mean = means[0];
	variance = means[1] - mean * mean;
	if (variance <= means[1] * (quad)0x1p-108)
		return sql_null_item(&sql_double);
	third = means[2] - mean * (3 * means[1] - 2 * mean * mean);
	fourth = means[3] - mean * (4 * means[2] - mean * (6 * means[1] - 3 * mean * mean));
	if (fold->expr->function->variant == KURTOSIS)
		return (struct sql_item){ .value.real =
						  (double)(fourth / variance / variance - 3) };
	return (struct sql_item){ .value.real = (double)(third / variance /
							 (quad)sqrtl((long double)variance)) };
}

static const struct sql_aggregator of_powers = { sizeof(struct powers) / 8, false, powers_add,
						 powers_merge, powers_finish };

#define WHERE_BOTH " FILTER (WHERE $1 IS NOT NULL AND $2 IS NOT NULL)"

const struct sql_function sql_statistics[] = {
	{ "var_samp variance", "double x -> double", "The variance of a sample.",
	  SQL_DEFINED("covar_samp($1, $1)") },
	{ "var_pop", "double x -> double", "The variance of a population.",
	  SQL_DEFINED("covar_pop($1, $1)") },
	{ "stddev_samp stddev std", "double x -> double", "The standard deviation of a sample.",
	  SQL_DEFINED("sqrt(var_samp($1))") },
	{ "stddev_pop", "double x -> double", "The standard deviation of a population.",
	  SQL_DEFINED("sqrt(var_pop($1))") },
	{ "skewness", "double x -> double", "The skewness of a population.",
	  .aggregator = &of_powers, .variant = SKEWNESS },
	{ "kurtosis", "double x -> double", "Its excess kurtosis.", .aggregator = &of_powers,
	  .variant = KURTOSIS },
	{ "covar_samp", "double x, double y -> double", "The covariance of a sample.",
	  .aggregator = &of_two, .variant = OF_SAMPLE },
	{ "covar_pop", "double x, double y -> double", "The covariance of a population.",
	  .aggregator = &of_two, .variant = OF_POPULATION },
	{ "corr", "double x, double y -> double", "Pearson's correlation.",
	  SQL_DEFINED("try_divide(covar_pop($1, $2), sqrt(var_pop($1)" WHERE_BOTH
		      " * var_pop($2)" WHERE_BOTH "))") },
	{ "regr_slope", "double y, double x -> double", "The slope of the line of least squares.",
	  SQL_DEFINED("try_divide(covar_pop($1, $2), var_pop($2)" WHERE_BOTH ")") },
	{ "regr_intercept", "double y, double x -> double", "Its height at 0.",
	  SQL_DEFINED("avg($1)" WHERE_BOTH " - regr_slope($1, $2) * avg($2)" WHERE_BOTH) },
	{ "regr_r2", "double y, double x -> double",
	  "The share of the variance that the line explains.",
	  SQL_DEFINED("if(regr_sxx($1, $2) = 0, NULL, if(regr_syy($1, $2) = 0, 1D, "
		      "pow(regr_sxy($1, $2), 2) / (regr_sxx($1, $2) * regr_syy($1, $2))))") },
	{ "regr_count", "double y, double x -> bigint", "The rows that have both.",
	  SQL_DEFINED("count($1, $2)") },
	{ "regr_avgx", "number y, number x -> double", "The mean of `x` in those.",
	  SQL_DEFINED("avg($2)" WHERE_BOTH) },
	{ "regr_avgy", "number y, number x -> double", "The same for `y`.",
	  SQL_DEFINED("avg($1)" WHERE_BOTH) },
	{ "regr_sxy", "double y, double x -> double", "Their covariance, times their number.",
	  SQL_DEFINED("covar_pop($1, $2) * count($1, $2)") },
	{ "regr_sxx", "double y, double x -> double", "The same for the variance of `x`.",
	  SQL_DEFINED("regr_sxy($2, $2)" WHERE_BOTH) },
	{ "regr_syy", "double y, double x -> double", "The same for `y`.",
	  SQL_DEFINED("regr_sxy($1, $1)" WHERE_BOTH) },
	{ "$real_sum", "double x -> double", .aggregator = &of_one, .variant = SUM },
	{ "$real_mean", "double x -> double", .aggregator = &of_one, .variant = MEAN },
	{ NULL },
};
