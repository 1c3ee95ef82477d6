#include "api/syntax/quantity.h"

int64_t quantity_amount(quantity value, symbol resource)
{
    int64_t unit = resource == resource_cpu() ? QUANTITY_ONE / 1000 : QUANTITY_ONE;
    return saturate((value + (value > 0 ? unit - 1 : 0)) / unit);
}
