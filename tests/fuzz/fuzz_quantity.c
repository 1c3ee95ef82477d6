/* An amount that was read is written so that it reads back the same. */
#include "api/quantity.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    const symbol resources[] = {resource_cpu(), resource_memory(), resource_pods()};
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++) {
        int64_t amount, again;
        if (!quantity_parse_amount(text, resources[i], &amount, NULL))
            continue;
        g_assert_cmpint(amount, >=, 0);
        g_autoptr(GString) written = g_string_new(NULL);
        amount_append(written, resources[i], amount);
        g_assert_true(quantity_parse_amount(written->str, resources[i], &again, NULL));
        g_assert_cmpint(again, ==, amount);
    }
    return 0;
}
