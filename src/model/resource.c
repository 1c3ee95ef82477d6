#include "model/resource.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>

static symbol intern_once(symbol *slot, const char *text)
{
    if (!*slot)
        *slot = symbol_intern(text);
    return *slot;
}

symbol resource_cpu(void)
{
    static symbol name;
    return intern_once(&name, "cpu");
}

symbol resource_memory(void)
{
    static symbol name;
    return intern_once(&name, "memory");
}

symbol resource_pods(void)
{
    static symbol name;
    return intern_once(&name, "pods");
}

const struct amount *amounts_find(amounts list, symbol name)
{
    SLICE_FOR_EACH (amount, list)
        if (amount->name == name)
            return amount;
    return NULL;
}

int64_t amounts_get(amounts list, symbol name)
{
    const struct amount *amount = amounts_find(list, name);
    return amount ? amount->value : 0;
}

amounts amounts_copy(amounts list)
{
    return (amounts){g_memdup2(list.items, list.count * sizeof *list.items), list.count};
}

bool amounts_are_equal(amounts a, amounts b)
{
    SLICE_FOR_EACH (amount, a) {
        const struct amount *other = amounts_find(b, amount->name);
        if (!other || other->value != amount->value)
            return false;
    }
    return a.count == b.count;
}

bool amounts_recur_in(amounts list, amounts other)
{
    SLICE_FOR_EACH (amount, list)
        if (amounts_get(other, amount->name) != amount->value)
            return false;
    return true;
}

static int compare_amounts(const void *a, const void *b)
{
    return symbol_compare(((const struct amount *)a)->name, ((const struct amount *)b)->name);
}

void amounts_sort(amounts list)
{
    if (list.count > 1)
        qsort(list.items, list.count, sizeof *list.items, compare_amounts);
}

bool resource_is_in_bytes(symbol name)
{
    const char *text = symbol_text(name);
    return name == resource_memory() || g_str_has_suffix(text, "storage") || g_str_has_prefix(text, "hugepages-");
}

bool resource_is_device_class(symbol name)
{
    return g_str_has_prefix(symbol_text(name), DEVICE_CLASS_PREFIX);
}

int64_t resource_unit(symbol name)
{
    return name == resource_cpu() || resource_is_device_class(name) ? 1000 : 1;
}

void amount_append(GString *out, symbol name, int64_t value)
{
    static const char *const binary[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
    static const char *const decimal[] = {"", "k", "M", "G", "T", "P", "E"};
    if (resource_unit(name) > 1) {
        bool whole = value % 1000 == 0;
        g_string_append_printf(out, "%" PRId64 "%s", whole ? value / 1000 : value, whole ? "" : "m");
        return;
    }
    int64_t base = value % 1000 == 0 && value % (1024 * 1024) != 0 ? 1000 : 1024;
    size_t power = 0;
    for (; resource_is_in_bytes(name) && value != 0 && value % base == 0; value /= base)
        power++;
    g_string_append_printf(out, "%" PRId64 "%s", value, (base == 1000 ? decimal : binary)[power]);
}

void quantity_append(GString *out, quantity value)
{
    int64_t whole = (int64_t)(value / QUANTITY_ONE), billionths = (int64_t)(value % QUANTITY_ONE);
    if (!billionths) {
        amount_append(out, resource_memory(), whole);
        return;
    }
    g_string_append_printf(out, "%" PRId64 ".%09" PRId64, whole, billionths);
    while (out->str[out->len - 1] == '0')
        g_string_truncate(out, out->len - 1);
}

bool resource_is_accelerator(symbol resource)
{
    static const char *const parts[] = {"gpu", "/mig-", "/tpu", "/neuron", "/gaudi", "/npu", "/Ascend", "/mlu", "/dcu"};
    const char *name = symbol_text(resource);
    if (strstr(name, "mem") || strstr(name, "core")) /* Shares of a device, counted beside the device itself. */
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (strstr(name, parts[i]))
            return true;
    return false;
}
