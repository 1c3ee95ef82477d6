/* Kubernetes' quantities ("500m", "1.5Gi", "1e3"), read exactly. */
#pragma once

#include "base/saturate.h"

/* In billionths, which is all the precision that Kubernetes keeps. Its size stops at INT64_MAX whole units, so that
 * billions of them can be added up. */
typedef wide_int quantity;
#define QUANTITY_ONE INT64_C(1000000000)
#define QUANTITY_MAX ((quantity)INT64_MAX * QUANTITY_ONE)

/* Returns NULL, or what is wrong with the text ("unknown suffix"). */
const char *quantity_parse(const char *text, quantity *result);
