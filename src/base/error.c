#include "base/error.h"

GQuark muster_error_quark(void)
{
    return g_quark_from_static_string("muster");
}

bool(error_set)(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(MUSTER_ERROR, 0, format, arguments));
    va_end(arguments);
    return false;
}
