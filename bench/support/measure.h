/* What the benchmarks in C share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool measure_is_quick(void);            /* MUSTER_BENCH_QUICK asks for tiny sizes. */
uint32_t measure_scaled(uint32_t size); /* A hundredth of it then. */
double measure_cpu_us(void);            /* Of this process, so that other work on the machine matters less. */
double measure_quantile(double *values, size_t count, double share); /* Sorts the values. */
