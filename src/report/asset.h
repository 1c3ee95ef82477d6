/* The text files of src/report/assets, which the build compiles into the program. */
#pragma once

struct asset {
    const char *name, *text;
};
extern const struct asset assets[]; /* Ends with a NULL name. */

const char *asset_text(const char *name); /* By file name, such as "theme.css". NULL if there is none. */
