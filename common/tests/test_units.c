/* Reading and writing rates, sizes, durations and other quantities. */
#include "common/tests/unit.h"

#include "common/memory.h"
#include "common/units.h"

typedef struct {
    const char *text;
    uint64_t value;
} accepted;

typedef struct {
    const char *text;
    const char *cause;
} refused;

typedef bool parser(const char *text, uint64_t *value, lb_error *error);

static bool parse_duration(const char *text, uint64_t *value, lb_error *error)
{
    lb_time duration = 0;
    bool ok = lb_parse_duration(text, &duration, error);
    *value = (uint64_t)duration;
    return ok;
}

static bool parse_count(const char *text, uint64_t *value, lb_error *error)
{
    uint32_t count = 0;
    bool ok = lb_parse_count(text, 1, 64, &count, error);
    *value = count;
    return ok;
}

static void check_accepted(parser *parse, const accepted *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        lb_error error;
        uint64_t value = 99;
        if (!parse(cases[i].text, &value, &error))
            fail_msg("%s", error.text);
        if (value != cases[i].value)
            fail_msg("'%s' was read as %llu", cases[i].text, (unsigned long long)value);
    }
}

static void check_refused(parser *parse, const refused *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        lb_error error = {0};
        uint64_t value = 0;
        if (parse(cases[i].text, &value, &error))
            fail_msg("'%s' was accepted", cases[i].text);
        assert_true(error.bad_input);
        assert_contains(error.text, cases[i].cause);
    }
}

static void reads_rates(void **state)
{
    (void)state;
    static const accepted cases[] = {
        {"100Mbit", 100000000},
        {"100 Mbps", 100000000},
        {"100mbit", 100000000},
        {"100mbps", 100000000},
        {"100 MBIT/S", 100000000},
        {" 100\u00a0Mbit / s ", 100000000},
        {"100 megabits/sec", 100000000},
        {"12.5MB/s", 100000000},
        {"12.5 Mbyte/s", 100000000},
        {"1e8 bit/s", 100000000},
        {".1G", 100000000},
        {"1 Gb/s", 1000000000},
        {"1Gbit/s", 1000000000},
        {"2.5G", 2500000000},
        {"2.152Gbit", 2152000000},
        {"1MiB/s", 8388608},
        {"56kbps", 56000},
        {"56 kb/s", 56000},
        {"1kbit", 1000},
        {"1Tbit", 1000000000000},
        {"unlimited", 0},
        {" Unlimited ", 0},
    };
    check_accepted(lb_parse_rate, cases, LB_COUNT(cases));
}

static void refuses_doubtful_rates(void **state)
{
    (void)state;
    static const refused cases[] = {
        {"100", "no unit"},
        {"0", "no unit"},
        {"", "is not a rate"},
        {"fast", "is not a rate"},
        {"100MBps", "write 100Mbit for bits or 100MB/s for bytes"},
        {"100 mb/s", "write 100Mbit for bits or 100MB/s for bytes"},
        {"1GBPS", "bits or bytes"},
        {"1GB/S", "bits or bytes"},
        {"100MB", "bits or bytes"},
        {"2,5G", "comma"},
        {"1,000Mbit", "comma"},
        {"-1G", "negative"},
        {"1 000 Mbit", "no known unit"},
        {"1.2.3G", "no known unit"},
        {"5ms", "no known unit"},
        {"999bit", "from 1 kbit/s to 1 Tbit/s"},
        {"1.001T", "out of range"},
        {"0Mbit", "out of range"},
        {"1000.5bit", "whole number"},
        {"9999999999999999999T", "too large"},
        {"1e99G", "too large"},
        {"\033[2J", "'?[2J'"},
    };
    check_refused(lb_parse_rate, cases, LB_COUNT(cases));
}

static void reads_sizes(void **state)
{
    (void)state;
    static const accepted good[] = {
        {"0", 0},
        {"512B", 512},
        {"512 bytes", 512},
        {"8KiB", 8192},
        {"8 kib", 8192},
        {"1.5KiB", 1536},
        {"8kB", 8000},
        {"1MB", 1000000},
        {"64MiB", 67108864},
        {"1TB", 1000000000000},
        {"1TiB", 1099511627776},
    };
    static const refused bad[] = {
        {"8192", "write 8192B"},     {"8KB", "write 8KiB or 8kB"},
        {"8k", "write 8KiB or 8kB"}, {"2M", "write 2MiB or 2MB"},
        {"8kb", "bits or bytes"},    {"8Tb", "bits or bytes"},
        {"8kbit", "no known unit"},  {"0.1KiB", "whole number of bytes"},
        {"9999999TiB", "too large"},
    };
    check_accepted(lb_parse_size, good, LB_COUNT(good));
    check_refused(lb_parse_size, bad, LB_COUNT(bad));
}

static void reads_durations(void **state)
{
    (void)state;
    static const accepted good[] = {
        {"0", 0},
        {"500ns", 500},
        {"500 us", 500000},
        {"500\u00b5s", 500000},
        {"500 \u03bcs", 500000},
        {"5ms", 5000000},
        {"5 MS", 5000000},
        {"5e-3s", 5000000},
        {"0.29 seconds", 290000000},
        {"2min", 120000000000},
        {"1h", 3600000000000},
    };
    static const refused bad[] = {
        {"5", "write 5ms or 5s"}, {"5 parsecs", "no known unit"}, {"0.5ns", "whole number"},
        {"-5ms", "negative"},     {"1m30s", "no known unit"},     {"9999999h", "too large"},
    };
    check_accepted(parse_duration, good, LB_COUNT(good));
    check_refused(parse_duration, bad, LB_COUNT(bad));
}

static bool parse_per_million(const char *text, uint64_t *value, lb_error *error)
{
    double fraction = 0;
    bool ok = lb_parse_percentage(text, &fraction, error);
    *value = (uint64_t)(fraction * 2e6 + 1) / 2;
    return ok;
}

static void reads_percentages(void **state)
{
    (void)state;
    static const accepted good[] = {{"0", 0}, {"0.1%", 1000}, {"2 %", 20000}, {"100%", 1000000}};
    static const refused bad[] = {{"0.1", "%"}, {"101%", "100%"}, {"-1%", "negative"}};
    check_accepted(parse_per_million, good, LB_COUNT(good));
    check_refused(parse_per_million, bad, LB_COUNT(bad));
}

static void reads_counts(void **state)
{
    (void)state;
    static const accepted good[] = {{"1", 1}, {" 64 ", 64}, {"+8", 8}, {"010", 10}};
    static const refused bad[] = {
        {"0", "from 1 to 64"},   {"65", "from 1 to 64"},
        {"", "whole number"},    {"-1", "whole number"},
        {"2.5", "whole number"}, {"0x10", "whole number"},
        {"4 4", "whole number"}, {"18446744073709551617", "whole number"},
    };
    check_accepted(parse_count, good, LB_COUNT(good));
    check_refused(parse_count, bad, LB_COUNT(bad));
}

static void formats_for_people(void **state)
{
    (void)state;
    assert_string_equal(lb_format_rate(0).text, "unlimited");
    assert_string_equal(lb_format_rate(100000000).text, "100 Mbit/s");
    assert_string_equal(lb_format_rate(2052000000).text, "2.052 Gbit/s");
    assert_string_equal(lb_format_duration(0).text, "0 s");
    assert_string_equal(lb_format_duration(1500).text, "1.5 us");
    assert_string_equal(lb_format_duration(3600 * LB_SECOND).text, "3600 s");
    assert_string_equal(lb_format_bytes(0).text, "0 B");
    assert_string_equal(lb_format_bytes(8192).text, "8 KiB");
    assert_string_equal(lb_format_bytes(8193).text, "8.0 KiB");
    assert_string_equal(lb_format_bytes(1572864).text, "1.5 MiB");
    assert_string_equal(lb_format_bytes(UINT64_MAX).text, "16.0 EiB");
}

static void reads_back_what_it_formats(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 2000; i++) {
        uint64_t value = LB_MIN_RATE + (unit_random(&seed) % (LB_MAX_RATE - LB_MIN_RATE) >> i % 40);
        lb_quantity rate = lb_format_rate(value);
        lb_quantity duration = lb_format_duration((lb_time)value);
        check_accepted(lb_parse_rate, &(accepted){rate.text, value}, 1);
        check_accepted(parse_duration, &(accepted){duration.text, value}, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_rates),        cmocka_unit_test(refuses_doubtful_rates),
        cmocka_unit_test(reads_sizes),        cmocka_unit_test(reads_durations),
        cmocka_unit_test(reads_percentages),  cmocka_unit_test(reads_counts),
        cmocka_unit_test(formats_for_people), cmocka_unit_test(reads_back_what_it_formats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
