/* Finds what a user meant by a misspelt name. */
#pragma once

/* "; did you mean X?" for the nearest of the names, which end with NULL; "" if none is near. The caller frees it. */
char *spelling_hint(const char *given, const char *const *names);
