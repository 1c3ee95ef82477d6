/* Amounts of named resources: cpu and the devices of a class in thousandths, everything else in whole units. */
#pragma once

#include "base/arena.h"
#include "base/quantity.h"

#include <stdbool.h>

enum { RESOURCE_COLUMNS_MAX = 128 }; /* Distinct resource names that nodes may offer. Further names are not placed. */

struct amount {
    symbol name;
    int64_t value; /* Not negative. */
};
typedef SLICE(struct amount) amounts; /* Each name at most once. */

symbol resource_cpu(void); /* These three symbols are never released. */
symbol resource_memory(void);
symbol resource_pods(void);
bool resource_is_in_bytes(symbol name);

#define DEVICE_CLASS_PREFIX "deviceclass/"
#define IMPLICIT_DEVICE_CLASS_PREFIX "deviceclass.resource.kubernetes.io/" /* Amounts have it by the first name. */
enum { WHOLE_DEVICE = 1000 };
bool resource_is_device_class(symbol name);
bool resource_is_accelerator(symbol name); /* By its name: a GPU, a TPU and so on. */
int64_t resource_unit(symbol name);        /* The amount that Kubernetes spells "1". */

const struct amount *amounts_find(amounts list, symbol name); /* NULL if absent. */
int64_t amounts_get(amounts list, symbol name);               /* 0 if absent. */
void amounts_sort(amounts list);                              /* By the names' text. */
amounts amounts_copy(amounts list);                           /* g_free the items. No names are retained. */
bool amounts_are_equal(amounts a, amounts b);                 /* The same names and values, in any order. */
bool amounts_recur_in(amounts list, amounts other);           /* Each has the same value there, where absent is 0. */

/* As Kubernetes would spell it, without the name: "500m", "16Gi", "8". */
void amount_append(GString *out, symbol name, int64_t value);
void quantity_append(GString *out, quantity value); /* Exactly: "16Gi", "0.25". It must not be negative. */
