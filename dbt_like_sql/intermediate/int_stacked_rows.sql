-- One row for each of paper 2's 1,625 rows, in its order and with no recoding, beside the
-- patient that the row describes.
with stacked as (
    select 1 as file_order, 'kaggle_303' as source, * from raw_kaggle_303
    union all by name
    select 2 as file_order, 'kaggle_1025' as source, * from raw_kaggle_1025
    union all by name
    select 3 as file_order, 'kaggle_297' as source, * from int_kaggle_297_file
)

select
    row_number() over (order by file_order, source_row) - 1 as position,
    int_linked_rows.patient_id,
    stacked.* exclude (file_order, source, source_row)
from stacked
left join int_linked_rows using (source, source_row)
order by position
