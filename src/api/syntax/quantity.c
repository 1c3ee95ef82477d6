#include "api/syntax/quantity.h"

#include <string.h>

int64_t quantity_amount(quantity value, symbol resource)
{
    int64_t unit = QUANTITY_ONE / resource_unit(resource);
    return saturate((value + (value > 0 ? unit - 1 : 0)) / unit);
}

char *resource_rename(const char *name)
{
    if (*name != *IMPLICIT_DEVICE_CLASS_PREFIX || !g_str_has_prefix(name, IMPLICIT_DEVICE_CLASS_PREFIX))
        return NULL;
    return g_strconcat(DEVICE_CLASS_PREFIX, name + strlen(IMPLICIT_DEVICE_CLASS_PREFIX), NULL);
}
