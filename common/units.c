#include "common/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/printable.h"

#define DIGITS "0123456789"
#define KILO UINT64_C(1000)
#define KIBI UINT64_C(1024)

typedef unsigned __int128 wide;

/* A number and its unit, as typed. The value is digits * 10^exponent. */
typedef struct {
    const char *text;
    uint64_t digits;
    int exponent;
    char number[32];
    char unit[32];
} reading;

typedef struct {
    const char *spellings; /* separated by spaces */
    uint64_t factor;
} unit;

/* Letter case is ignored in all tables; where it matters, the parser of that quantity looks. */
static const unit prefixes[] = {
    {"k kilo", KILO},
    {"M mega", KILO * 1000},
    {"G giga", KILO * 1000 * 1000},
    {"T tera", KILO * 1000 * 1000 * 1000},
    {"Ki kibi", KIBI},
    {"Mi mebi", KIBI << 10},
    {"Gi gibi", KIBI << 20},
    {"Ti tebi", KIBI << 30},
};

static const unit durations[] = {
    {"ns nsec nanosecond nanoseconds", 1},
    {"us \u00b5s \u03bcs usec \u00b5sec \u03bcsec microsecond microseconds", LB_MICROSECOND},
    {"ms msec millisecond milliseconds", LB_MILLISECOND},
    {"s sec secs second seconds", LB_SECOND},
    {"m min mins minute minutes", 60 * LB_SECOND},
    {"h hr hour hours", 3600 * LB_SECOND},
};

static const unit lengths[] = {
    {"mm", 1},
    {"cm", 10},
    {"m metre metres meter meters", KILO},
    {"km", KILO * 1000},
};

static bool is_one_of(const char *word, size_t length, const char *spellings)
{
    while (*spellings) {
        size_t span = strcspn(spellings, " ");
        if (span == length && strncasecmp(word, spellings, length) == 0)
            return true;
        spellings += span + (spellings[span] == ' ');
    }
    return false;
}

static bool spelt(const char *word, const char *spellings)
{
    return is_one_of(word, strlen(word), spellings);
}

/* The factor of a word in a table, or 0. */
static uint64_t factor_of(const char *word, size_t length, const unit *table, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_one_of(word, length, table[i].spellings))
            return table[i].factor;
    return 0;
}

/* Moves past the longest prefix such as M or Ki, and gives its factor: 1 if there is none. */
static uint64_t take_prefix(const char **word)
{
    for (size_t length = strnlen(*word, 4); length > 0; length--) {
        uint64_t factor = factor_of(*word, length, prefixes, LB_COUNT(prefixes));
        if (factor) {
            *word += length;
            return factor;
        }
    }
    return 1;
}

/* Also skips the no-break and thin spaces that come with text pasted from a paper. */
static const char *skip_spaces(const char *text)
{
    static const char *const spaces[] = {" ", "\t", "\r", "\n", "\u00a0", "\u2009", "\u202f"};
    for (size_t i = 0; i < LB_COUNT(spaces);) {
        size_t length = strlen(spaces[i]);
        bool found = strncmp(text, spaces[i], length) == 0;
        text += found ? length : 0;
        i = found ? 0 : i + 1;
    }
    return text;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static const char *read_exponent(const char *at, int *exponent)
{
    if (*at != 'e' && *at != 'E')
        return at;
    const char *digits = at + 1 + (at[1] == '-' || at[1] == '+');
    size_t length = strspn(digits, DIGITS);
    if (length == 0 || length > 2)
        return at;
    int value = length == 1 ? digits[0] - '0' : (digits[0] - '0') * 10 + digits[1] - '0';
    *exponent += at[1] == '-' ? -value : value;
    return digits + length;
}

/* Gives the end of the number, or NULL if there is none or it has too many digits. */
static const char *read_number(const char *at, reading *out)
{
    int count = 0;
    bool fraction = false;
    for (at += *at == '+'; is_digit(*at) || (*at == '.' && !fraction); at++) {
        if (*at == '.') {
            fraction = true;
            continue;
        }
        if (++count > 19)
            return NULL;
        out->digits = out->digits * 10 + (uint64_t)(*at - '0');
        out->exponent -= fraction;
    }
    return count ? read_exponent(at, &out->exponent) : NULL;
}

static bool split(const char *text, const char *expected, reading *out, lb_error *error)
{
    *out = (reading){.text = text};
    const char *start = skip_spaces(text);
    if (*start == '-' && is_digit(start[1]))
        return lb_bad_input(error, "'%s' is negative; write %s", LB_SHOWN(text), expected);
    const char *at = read_number(start, out);
    if (!at)
        return lb_bad_input(error, "'%s' is not %s", LB_SHOWN(text), expected);
    if (*at == ',')
        return lb_bad_input(error,
                            "the comma in '%s' is ambiguous; write a decimal point as in 2.5, "
                            "and thousands as in 2500",
                            LB_SHOWN(text));
    snprintf(out->number, sizeof out->number, "%.*s", (int)(at - start), start);
    size_t length = 0;
    for (at = skip_spaces(at); *at && length + 1 < sizeof out->unit; at = skip_spaces(at + 1))
        out->unit[length++] = *at;
    return true;
}

/* Multiplies without rounding. `smallest_unit` names the unit of the result. */
static bool scale(const reading *in, uint64_t factor, const char *smallest_unit, uint64_t *result,
                  lb_error *error)
{
    wide value = (wide)in->digits * factor;
    for (int power = in->exponent; power < 0; power++) {
        if (value % 10)
            return lb_bad_input(error, "'%s' is not a whole number of %s; round it",
                                LB_SHOWN(in->text), smallest_unit);
        value /= 10;
    }
    for (int power = in->exponent; power > 0 && value <= INT64_MAX; power--)
        value *= 10;
    if (value > INT64_MAX)
        return lb_bad_input(error, "'%s' is too large; check its unit", LB_SHOWN(in->text));
    *result = (uint64_t)value;
    return true;
}

/* By convention b is bits and B is bytes. That is not trusted where the letter case looks careless,
 * as in "mb/s" and "MB/S", nor in "MB" and "MBps", which people write for either. */
static bool rate_is_ambiguous(const char *whole, const char *base)
{
    bool lower_case_prefix = strchr("mgt", whole[0]) != NULL;
    if (spelt(base, "bps"))
        return base[0] == 'B';
    if (spelt(base, "b"))
        return base[0] == 'B' || lower_case_prefix;
    if (spelt(base, "b/s b/sec"))
        return base[0] == 'B' ? base[2] == 'S' : lower_case_prefix;
    return false;
}

static bool rate_factor(const reading *in, uint64_t *factor, lb_error *error)
{
    if (!in->unit[0])
        return lb_bad_input(error,
                            "'%s' has no unit, so it is ambiguous; write a rate such as "
                            "100Mbit or 12.5MB/s, or unlimited",
                            LB_SHOWN(in->text));
    const char *base = in->unit;
    *factor = take_prefix(&base);
    if (rate_is_ambiguous(in->unit, base)) {
        int length = (int)(base - in->unit);
        char prefix[8];
        snprintf(prefix, sizeof prefix, "%.*s", length, in->unit);
        if (length == 1 && strchr("mgt", prefix[0]))
            prefix[0] = (char)(prefix[0] - 'a' + 'A');
        return lb_bad_input(
            error, "'%s' could mean bits or bytes; write %s%sbit for bits or %s%sB/s for bytes",
            LB_SHOWN(in->text), in->number, prefix, in->number, prefix);
    }
    if (spelt(base, "byte/s bytes/s byte/sec bytes/sec") ||
        (base[0] == 'B' && spelt(base, "b/s b/sec")))
        *factor *= 8;
    else if (base[0] && !spelt(base, "b bps b/s b/sec bit bits bit/s bits/s bit/sec bits/sec"))
        return lb_bad_input(error, "'%s' has no known unit of rate; use kbit, Mbit, Gbit or MB/s",
                            LB_SHOWN(in->text));
    return true;
}

bool lb_parse_rate(const char *text, uint64_t *rate, lb_error *error)
{
    const char *word = skip_spaces(text);
    size_t length = strlen("unlimited");
    if (strncasecmp(word, "unlimited", length) == 0 && !*skip_spaces(word + length)) {
        *rate = 0;
        return true;
    }
    reading in;
    uint64_t factor = 0;
    uint64_t value = 0;
    if (!split(text, "a rate such as 100Mbit or unlimited", &in, error) ||
        !rate_factor(&in, &factor, error) || !scale(&in, factor, "bits per second", &value, error))
        return false;
    if (value < LB_MIN_RATE || value > LB_MAX_RATE)
        return lb_bad_input(error, "'%s' is out of range; write a rate from %s to %s, or unlimited",
                            LB_SHOWN(text), lb_format_rate(LB_MIN_RATE).text,
                            lb_format_rate(LB_MAX_RATE).text);
    *rate = value;
    return true;
}

static bool size_factor(const reading *in, uint64_t *factor, lb_error *error)
{
    if (!in->unit[0] && in->digits)
        return lb_bad_input(error, "'%s' has no unit, so it is ambiguous; write %sB or %sKiB",
                            LB_SHOWN(in->text), in->number, in->number);
    const char *base = in->unit;
    *factor = take_prefix(&base);
    if (base[0] && !spelt(base, "b byte bytes"))
        return lb_bad_input(error, "'%s' has no known unit of size; use B, KiB, MiB, kB or MB",
                            LB_SHOWN(in->text));
    bool decimal = *factor % KILO == 0;
    if (strcmp(base, "b") == 0 && (decimal || *factor == 1))
        return lb_bad_input(error, "'%s' could mean bits or bytes; write bytes, as in 512B or 8KiB",
                            LB_SHOWN(in->text));
    if (decimal && (!base[0] || strcmp(in->unit, "KB") == 0)) {
        char letter = (char)(in->unit[0] & ~0x20);
        return lb_bad_input(error, "'%s' could count in 1024s or in 1000s; write %s%ciB or %s%cB",
                            LB_SHOWN(in->text), in->number, letter, in->number,
                            letter == 'K' ? 'k' : letter);
    }
    return true;
}

bool lb_parse_size(const char *text, uint64_t *bytes, lb_error *error)
{
    reading in;
    uint64_t factor = 0;
    return split(text, "a size such as 8KiB", &in, error) && size_factor(&in, &factor, error) &&
           scale(&in, factor, "bytes", bytes, error);
}

bool lb_parse_duration(const char *text, lb_time *duration, lb_error *error)
{
    reading in;
    if (!split(text, "a duration such as 5ms", &in, error))
        return false;
    if (!in.unit[0] && in.digits)
        return lb_bad_input(error, "'%s' has no unit, so it is ambiguous; write %sms or %ss",
                            LB_SHOWN(text), in.number, in.number);
    uint64_t factor = factor_of(in.unit, strlen(in.unit), durations, LB_COUNT(durations));
    if (in.unit[0] && !factor)
        return lb_bad_input(error, "'%s' has no known unit of time; use ns, us, ms, s, min or h",
                            LB_SHOWN(text));
    uint64_t value = 0;
    if (!scale(&in, factor, "nanoseconds", &value, error))
        return false;
    *duration = (lb_time)value;
    return true;
}

bool lb_parse_length(const char *text, uint64_t *length, lb_error *error)
{
    reading in;
    if (!split(text, "a length such as 10m", &in, error))
        return false;
    uint64_t factor = factor_of(in.unit, strlen(in.unit), lengths, LB_COUNT(lengths));
    if (!factor && (in.unit[0] || in.digits))
        return lb_bad_input(error, "'%s' has no known unit of length; use mm, cm, m or km",
                            LB_SHOWN(text));
    return scale(&in, factor, "millimetres", length, error);
}

bool lb_parse_percentage(const char *text, double *fraction, lb_error *error)
{
    const uint64_t parts = 10000000; /* of one per cent */
    reading in;
    uint64_t value = 0;
    if (!split(text, "a percentage such as 0.1%", &in, error))
        return false;
    if (!in.unit[0] && in.digits)
        return lb_bad_input(error,
                            "'%s' could be a fraction or a percentage; write a percentage with its "
                            "sign, as in 0.1%%",
                            LB_SHOWN(text));
    if (in.unit[0] && !spelt(in.unit, "% percent"))
        return lb_bad_input(error, "'%s' is not a percentage such as 0.1%%", LB_SHOWN(text));
    if (!scale(&in, parts, "billionths", &value, error))
        return false;
    if (value > 100 * parts)
        return lb_bad_input(error, "'%s' is more than all; write at most 100%%", LB_SHOWN(text));
    *fraction = (double)value / (double)(100 * parts);
    return true;
}

bool lb_parse_count(const char *text, uint32_t min, uint32_t max, uint32_t *count, lb_error *error)
{
    const char *at = skip_spaces(text);
    at += *at == '+';
    bool has_digits = is_digit(*at);
    uint64_t value = 0;
    for (; is_digit(*at) && value <= max; at++)
        value = value * 10 + (uint64_t)(*at - '0');
    if (!has_digits || *skip_spaces(at) || value < min || value > max)
        return lb_bad_input(error, "'%s' is not a whole number from %" PRIu32 " to %" PRIu32,
                            LB_SHOWN(text), min, max);
    *count = (uint32_t)value;
    return true;
}

/* Each of the names is 1000 times the one before it. */
static lb_quantity format_decimal(uint64_t value, const char *const *names, int count)
{
    uint64_t factor = 1;
    int step = 0;
    for (; step + 1 < count && value / factor >= KILO; step++)
        factor *= KILO;
    uint64_t fraction = value % factor;
    int places = 3 * step;
    for (; places > 0 && fraction % 10 == 0; places--)
        fraction /= 10;
    lb_quantity result;
    snprintf(result.text, sizeof result.text, "%" PRIu64 "%s%.*" PRIu64 " %s", value / factor,
             places ? "." : "", places, fraction, names[step]);
    return result;
}

lb_quantity lb_format_rate(uint64_t rate)
{
    static const char *const names[] = {"bit/s", "kbit/s", "Mbit/s", "Gbit/s", "Tbit/s"};
    return rate ? format_decimal(rate, names, LB_COUNT(names)) : (lb_quantity){"unlimited"};
}

lb_quantity lb_format_duration(lb_time duration)
{
    static const char *const names[] = {"ns", "us", "ms", "s"};
    return duration ? format_decimal((uint64_t)duration, names, LB_COUNT(names))
                    : (lb_quantity){"0 s"};
}

lb_quantity lb_format_bytes(uint64_t bytes)
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    uint64_t factor = 1;
    size_t step = 0;
    for (; bytes / factor >= KIBI; step++)
        factor *= KIBI;
    unsigned tenths = (unsigned)(((wide)bytes * 10 + factor / 2) / factor);
    lb_quantity result;
    if (bytes % factor == 0)
        snprintf(result.text, sizeof result.text, "%u %s", tenths / 10, names[step]);
    else
        snprintf(result.text, sizeof result.text, "%u.%u %s", tenths / 10, tenths % 10,
                 names[step]);
    return result;
}
