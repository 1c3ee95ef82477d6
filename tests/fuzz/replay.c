/* Runs a target on each file given, whole and cut short at several places. It needs no libFuzzer. */
#include "fuzz.h"

enum { CUTS = 16 };

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, >, 1);
    for (int i = 1; i < argc; i++) {
        g_autoptr(GMappedFile) file = g_mapped_file_new(argv[i], FALSE, NULL);
        const char *bytes = g_mapped_file_get_contents(file);
        gsize length = g_mapped_file_get_length(file);
        for (gsize cut = 1; cut <= CUTS; cut++) {
            gsize size = MAX(length * cut / CUTS, 1);
            g_autofree uint8_t *exact = g_memdup2(bytes, size); /* So that a read past the end is caught. */
            LLVMFuzzerTestOneInput(exact, size);
        }
    }
    return 0;
}
