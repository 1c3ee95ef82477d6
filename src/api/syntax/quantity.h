/* Kubernetes' quantities ("500m", "1.5Gi", "1e3"), read exactly. */
#pragma once

#include "base/saturate.h"
#include "model/resource.h"

#include <stdbool.h>

/* In billionths, which is all the precision that Kubernetes keeps. Its size stops at INT64_MAX whole units, so that
 * billions of them can be added up. */
typedef wide_int quantity;

/* Returns NULL, or what is wrong with the text ("unknown suffix"). */
const char *quantity_parse(const char *text, quantity *result);
/* As the model counts that resource: cpu in thousandths, the rest in whole units. Rounds up, and saturates. */
int64_t quantity_amount(quantity value, symbol resource);
