-- Numbers as price lists write them: "$1,299.00", "19.99 USD", "1.299,00 €", "12,5", "45%".
CREATE FUNCTION written_number(value text) RETURNS numeric LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    bare text;
BEGIN
    IF value !~ '^\s*[+−-]?([A-Z]{3}[ \u00a0]|(US|[ACR])?[$€£¥₹₴₽₩] ?)?[+-]?[0-9.,][0-9.,'' \u00a0\u202f]*([eE][+-]?[0-9]{1,2})?([$€£¥₹₴₽₩%]|[ \u00a0][A-Z]{3})?\s*$'
        OR length(value) > 400 THEN
        RETURN NULL;
    END IF;
    bare := regexp_replace(translate(value, '−', '-'), '[A-Z]{3}|(US|[ACR])?[$€£¥₹₴₽₩%]|[''\s\u00a0\u202f]', '', 'g');
    RETURN CASE
        WHEN bare ~ '^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$' THEN bare
        WHEN bare ~ '^[+-]?[1-9][0-9]{0,2}(,[0-9]{2})*(,[0-9]{3})+(\.[0-9]+)?$' THEN replace(bare, ',', '')
        WHEN bare ~ '^[+-]?([0-9]+|[1-9][0-9]{0,2}(\.[0-9]{3})+)(,[0-9]+)?$' THEN translate(bare, ',.', '.')
    END::numeric;
END $$;

CREATE FUNCTION as_number(value text) RETURNS numeric LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN octet_length(value) < 400 AND value ~ '^-?[0-9]+(\.[0-9]+)?$' THEN value::numeric
            ELSE written_number(value) END;

-- A date that begins with its year, as the number YYYYMMDDhhmmss. Unlike a cast to a date, this cannot fail.
CREATE FUNCTION as_time(value text) RETURNS numeric LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN value ~ '^[0-9]{4}([-/][01][0-9]|([-/:.][0-3][0-9]){2}([T ][0-2][0-9]:[0-5][0-9](:[0-6][0-9].*|[^:].*)?)?)?$'
    THEN overlay('00000101000000' PLACING
        translate(left(value, CASE WHEN substr(value, 17, 1) = ':' THEN 19 ELSE 16 END), '-/:.T ', '') FROM 1)::numeric
END;

-- Turns "31.05.2024" and "5/31/2024 6:30 PM" into dates that begin with the year. Other text stays.
CREATE FUNCTION year_first(value text, day_first boolean) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    part text[];
BEGIN
    IF value !~* '^[0-9]{1,2}[./-][0-9]{1,2}[./-][0-9]{4}( [0-9]{1,2}(:[0-9]{2}){1,2}( [ap]m)?)?$' THEN
        RETURN value;
    END IF;
    part := string_to_array(translate(value, './-:', '    '), ' ');
    day_first := day_first OR strpos(value, '.') > 0;
    IF value ILIKE '%m' THEN
        part[4] := part[4]::int % 12 + CASE WHEN value ILIKE '%pm' THEN 12 ELSE 0 END;
    END IF;
    RETURN concat(part[3], '-', lpad(part[1 + day_first::int], 2, '0'), '-', lpad(part[2 - day_first::int], 2, '0'),
                  ' ' || lpad(part[4], 2, '0') || substring(value FROM ':[0-9:]+'));
END $$;

CREATE FUNCTION is_within(value text, numbers nummultirange, times nummultirange) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN isempty(times) THEN as_number(value) <@ numbers
            -- Most dates are ruled out by their year, which is quicker than reading them.
            WHEN isempty(numbers) AND left(value, 4) COLLATE "C" NOT BETWEEN
                left(lpad(lower(times)::text, 14, '0'), 4) AND left(lpad(upper(times)::text, 14, '0'), 4) THEN false
            WHEN isempty(numbers) THEN as_time(value) <@ times
            ELSE coalesce(as_number(value) <@ numbers, as_time(value) <@ times) END;

-- A function, because PostgreSQL would not scan a table in parallel for a subquery.
CREATE FUNCTION any_within(list jsonb, numbers nummultirange, times nummultirange) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN EXISTS (SELECT FROM jsonb_array_elements_text(list) value WHERE is_within(value, numbers, times));

-- Decodes the letters that a URL escapes, as UTF-8 or else as Latin-1. Other escapes stay.
CREATE FUNCTION decoded_letters(value text) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    IF strpos(value, '%') = 0 OR value !~* '%([c-f][0-9a-f]|3[0-9]|[46][1-9a-f]|[57][0-9a])' THEN
        RETURN value;
    END IF;
    RETURN (
        SELECT normalize(string_agg(CASE
            WHEN part[1] IS NOT NULL THEN convert_from(decode(replace(part[1], '%', ''), 'hex'), 'UTF8')
            WHEN part[2] IS NOT NULL THEN chr(get_byte(decode(part[2], 'hex'), 0))
            ELSE part[3] END, '' ORDER BY place))
        FROM regexp_matches(value,
            '((?:%(?:3[0-9]|[46][1-9a-f]|[57][0-9a])|(?:%(?:c[2-9a-f]|d[0-9a-f])|%e0%[ab][0-9a-f]|%ed%[89][0-9a-f]'
            '|(?:%e[1-9abcef]|%f0%[9ab][0-9a-f]|%f[1-3]%[89ab][0-9a-f]|%f4%8[0-9a-f])%[89ab][0-9a-f])%[89ab][0-9a-f])+)'
            '|%([c-f][0-9a-f])|([^%]+|%)', 'gi') WITH ORDINALITY parts (part, place));
END $$;

-- Passwords go before the decoding, which could put a space into one.
CREATE OR REPLACE FUNCTION spaced_words(text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN regexp_replace(decoded_letters(CASE WHEN strpos($1, '@') = 0 THEN $1 ELSE regexp_replace($1,
    '//[^/\s?#]*@|//[^/\s?#:[]*:[0-9]*[^0-9/\s?#"][^@"]*@([^/\s?#"]*@)?', ' ', 'g') END),
    '%[0-7][0-9A-Fa-f]|\\[nrt]|[!-/:-@[-`{-~]', ' ', 'g');

DO $$ BEGIN
    IF EXISTS (SELECT FROM list_rows, concat(item, url, metadata) words WHERE decoded_letters(words) <> words) THEN
        REINDEX INDEX list_rows_by_text;
    END IF;
END $$;
