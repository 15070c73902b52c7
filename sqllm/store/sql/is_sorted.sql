-- Whether the windows are one sorted run: none comes before the one above it.
select not exists (
    from (
        select case
        {% for i in upto(order) %}
            when w{{ i }} <> lag(w{{ i }}) over () then w{{ i }} < lag(w{{ i }}) over ()
        {% endfor %}
        end as steps_back
        from {{ windows }}
    )
    where steps_back
)
