/* cmocka, with the headers that it needs before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

#define TEST(name) static void name(void **state G_GNUC_UNUSED)

/* Fails the test, showing both texts, unless `text` contains `part`. */
void assert_contains(const char *text, const char *part);
