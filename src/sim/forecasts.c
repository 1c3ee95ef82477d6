#include "sim/forecasts.h"

#include "base/containers.h"

#include <math.h>

static int compare_doubles(gconstpointer a, gconstpointer b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static double quantile(GArray *values, double part)
{
    g_array_sort(values, compare_doubles);
    return values->len ? g_array_index(values, double, (guint)ceil(part * values->len) - 1) : 0;
}

static enum forecast_basis basis_of(const struct forecast_sample *sample)
{
    return sample->start_ms == NEVER ? BASIS_UNKNOWN : sample->is_guess ? BASIS_GUESS : BASIS_DECLARED;
}

void forecasts_summarise(struct outcome *outcome, const GArray *samples)
{
    for (int basis = 0; basis < BASIS_COUNT; basis++) {
        g_autoptr(GArray) waits = g_array_new(false, false, sizeof(double));
        g_autoptr(GArray) errors = g_array_new(false, false, sizeof(double));
        uint32_t late = 0;
        GARRAY_FOR_EACH (const struct forecast_sample, sample, samples) {
            int64_t wait_ms = outcome->jobs[sample->job].wait_ms;
            if ((int)basis_of(sample) != basis || wait_ms == NEVER)
                continue;
            int64_t started_ms = trace_job(outcome->trace, sample->job)->submit_ms + wait_ms;
            double wait = (double)(started_ms - sample->made_ms) / SECOND_MS;
            double error = basis == BASIS_UNKNOWN ? 0 : fabs((double)(started_ms - sample->start_ms)) / SECOND_MS;
            g_array_append_val(waits, wait);
            g_array_append_val(errors, error);
            late += started_ms > sample->start_ms;
        }
        outcome->forecasts[basis] = (struct forecast_summary){waits->len, late, quantile(waits, 0.5),
                                                              quantile(errors, 0.5), quantile(errors, 0.9)};
    }
}
