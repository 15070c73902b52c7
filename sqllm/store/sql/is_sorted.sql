-- Whether the windows are one sorted run. Each addition brings runs that start at <s> or before and
-- end at </s> or after, so the first word steps back where another run begins.
select not exists (
    from (select w1 < lag(w1) over () as steps_back from {{ windows }})
    where steps_back
)
