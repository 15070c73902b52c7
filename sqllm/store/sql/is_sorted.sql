-- Whether the windows are all of one addition. Each addition is sorted, and runs from <s> to at
-- least </s>, so the first word steps back where another begins.
select not exists (
    from (select w1 < lag(w1) over () as steps_back from {{ windows }})
    where steps_back
)
