/* An amount that was read is written so that it reads back the same. */
#include "api/syntax/quantity.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    quantity value, again;
    if (quantity_parse(text, &value) || value < 0)
        return 0;
    const symbol resources[] = {resource_cpu(), resource_memory(), resource_pods()};
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++) {
        int64_t amount = quantity_amount(value, resources[i]);
        g_assert_cmpint(amount, >=, 0);
        g_autoptr(GString) written = g_string_new(NULL);
        amount_append(written, resources[i], amount);
        g_assert_null(quantity_parse(written->str, &again));
        g_assert_cmpint(quantity_amount(again, resources[i]), ==, amount);
    }
    return 0;
}
