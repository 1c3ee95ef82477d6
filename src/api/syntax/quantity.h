/* From Kubernetes' quantities to the model's amounts. */
#pragma once

#include "base/quantity.h"
#include "model/resource.h"

/* As the model counts that resource: see resource_unit. Rounds up, and saturates. */
int64_t quantity_amount(quantity value, symbol resource);
/* The model's name for a resource, or NULL if that is the same. The caller frees it. */
char *resource_rename(const char *name);
