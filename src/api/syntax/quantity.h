/* From Kubernetes' quantities to the model's amounts. */
#pragma once

#include "base/quantity.h"
#include "model/resource.h"

/* As the model counts that resource: cpu in thousandths, the rest in whole units. Rounds up, and saturates. */
int64_t quantity_amount(quantity value, symbol resource);
