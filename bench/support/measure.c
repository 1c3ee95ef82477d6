#include "support/measure.h"

#include <glib.h>
#include <stdlib.h>
#include <time.h>

bool measure_is_quick(void)
{
    return getenv("MUSTER_BENCH_QUICK");
}

uint32_t measure_scaled(uint32_t size)
{
    return measure_is_quick() ? MAX(6, size / 100) : size;
}

double measure_cpu_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int compare_values(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double measure_quantile(double *values, size_t count, double share)
{
    qsort(values, count, sizeof *values, compare_values);
    return values[(size_t)(share * (double)(count - 1))];
}
