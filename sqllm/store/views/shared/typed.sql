{#
Reads a macro's text as the model's tokenizer would, since a plain client has none. `tokens_of`
turns `texts(text_number, typed_text)` into `typed(text_number, typed_tokens)`.

Between spaces, a token of the vocabulary stands for itself. Anything else is normalized and cut
by the rules of text/normalizing.py and kernels/splitting.py, which the tests compare with these.
What only a segmenter could cut is an error. With `tokenized`, sqllm's tokenizer has gone first.
#}
{% set UNSPACED = "\\p{Han}\\p{Hiragana}\\p{Katakana}〆ーｰﾞﾟ㆒-㆕" %}
{% set MARKS = "[\\pM\\x{1F3FB}-\\x{1F3FF}]|[^\\P{Cf}\\x{200B}\\x{FEFF}]" %}
{% set SPACES = "\\pZ\\x00\\x09-\\x0D\\x1C-\\x1F\\x85\\x{200B}\\x{FEFF}" %}
{% set LETTER = "[^\\PL" ~ UNSPACED ~ "]|[^\\PN\\p{Nd}" ~ UNSPACED ~ "]|_" %}
{# Σ lowercases to ς at the end of a word, which Unicode tells by these. #}
{% set CASED, CASELESS = "\\p{Lu}\\p{Ll}\\p{Lt}", "\\p{Mn}\\p{Me}\\p{Cf}\\p{Lm}\\p{Sk}''’.:·" %}
{% set ESCAPED = "\\\\[_*\\\\]" %}

{% macro escaped(text) -%}
    regexp_replace({{ text }}, '[_*\\]', '\\\0', 'g')
{%- endmacro %}

{% macro unescaped(text) -%}
    regexp_replace({{ text }}, '\\([_*\\])', '\1', 'g')
{%- endmacro %}

{% macro has_star(token) -%}
    contains(regexp_replace({{ token }}, '{{ ESCAPED }}', '', 'g'), '*')
{%- endmacro %}

{% macro normalized(text) -%}
    ({{ text }})
    {%- if settings.lowercase -%}
        .regexp_replace('([{{ CASED }}][{{ CASELESS }}]*)Σ([{{ CASELESS }}]*(?:[^{{ CASED ~ CASELESS }}]|$))', '\1ς\2', 'g')
        .replace('İ', 'i' || chr(775)).lower()
        {%- if settings.fold %}.replace('i' || chr(775), 'i'){% endif %}
    {%- endif %}
    {%- if settings.fold -%}
        {% set inner = LETTER ~ "|\\p{Nd}" %}
        .translate(
            '０１２３４５６７８９ＡＢＣＤＥＦＧＨＩＪＫＬＭＮＯＰＱＲＳＴＵＶＷＸＹＺａｂｃｄｅｆｇｈｉｊｋｌｍｎｏｐｑｒｓｔｕｖｗｘｙｚ',
            '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz'
        )
        {%- for _ in range(2) -%} {# as the two apostrophes of rock’n’roll share a letter #}
        .regexp_replace('({{ inner }}|[\x{300}-\x{36F}])’({{ inner }})', '\1''\2', 'g')
        {%- endfor %}
    {%- endif %}
    {%- if settings.tokenizer != "whitespace" %}.nfc_normalize(){% endif %}
{%- endmacro %}

{# One token. In a pattern, a star counts as a letter, or goes with the character beside it. #}
{% macro token_rule(patterns) -%}
    {% set marks = "(?:" ~ MARKS ~ ")*" %}
    {% set alone = "(?:" ~ (ESCAPED ~ "|") * patterns ~ "[^" ~ SPACES ~ "])" %}
    {% set stars = "\\**" * patterns %}
    {% if settings.tokenizer == "char" -%}
        </?s>|<unk>|{{ stars }}{{ alone }}{{ stars }}
    {%- else -%}
        {% set letter = "(?:" ~ LETTER ~ "|\\*|\\\\_" * patterns ~ ")" ~ marks %}
        {% set digit = "\\p{Nd}" ~ marks -%}
        </?s>|<unk>|{{ stars }}[{{ UNSPACED }}]{{ marks }}{{ stars -}}
        |{{ marks }}(?:{{ letter }}(?:[''’]{{ letter }})*|{{ digit }}(?:[.,]{{ digit }})*)+{{ "" -}}
        |{{ alone }}{{ marks }}
    {%- endif %}
{%- endmacro %}

{% macro tokens_of(patterns=false) %}
{% set has_rule = settings.tokenizer in ("standard", "char") %}
{% set has_segmenter = not has_rule and settings.tokenizer != "whitespace" %}
pieces as (
    select text_number, piece_number, piece, {{ normalized("piece") }} as normal
    from (
        select text_number, unnest(split) as piece, generate_subscripts(split, 1) as piece_number
        from (select *, regexp_extract_all(typed_text, '[^\x00\x09-\x0D ]+') as split from texts)
    )
),

cut_pieces as (
    select text_number, piece_number, case
        {% if tokenized %}
        when not {{ has_star("piece") if patterns else "false" }} then [piece]
        {% else %}
        when as_typed.word is not null{{ " and not " ~ has_star("piece") if patterns }} then [piece]
        {% if has_segmenter %}
        when as_normal.word is null
            {% if patterns %}and piece <> '_' and not {{ has_star("piece") }}{% endif +%}
            {% if settings.tokenizer == "jieba" %}and not regexp_full_match(normal, '[A-Za-z]+|.'){% endif +%}
        then error(format(
            '''{}'' is not a token of this model, and SQL cannot cut text as {{ settings.tokenizer }} does: '
            || 'write tokens with spaces between them, as Model.tokenize gives them, or use the command',
            piece
        ))
        {% endif %}
        {% endif %}
        else {{ "regexp_extract_all(normal, '" ~ token_rule(patterns) | trim ~ "')" if has_rule else "[normal]" }}
    end as piece_tokens
    from pieces
    {% if not tokenized %}
    {% for name, column in [("as_typed", "piece")] + [("as_normal", "normal")] * has_segmenter %}
    left join _store.vocabulary as {{ name }} on {{ name }}.word = {{ unescaped(column) if patterns else column }}
    {% endfor %}
    {% endif %}
),

typed as (
    select text_number, flatten(list(piece_tokens order by piece_number)) as typed_tokens
    from cut_pieces
    group by text_number
)
{%- endmacro %}
