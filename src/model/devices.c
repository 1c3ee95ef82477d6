#include "model/devices.h"

GPtrArray *devices_claims_of(const struct cluster *cluster G_GNUC_UNUSED, const struct pod *pod G_GNUC_UNUSED)
{
    return g_ptr_array_new();
}
