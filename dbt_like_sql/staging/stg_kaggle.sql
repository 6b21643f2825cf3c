-- One row for each row of the 303-row and 1,025-row Kaggle files, which share a coding:
-- decoded to the UCI codes, with the coded gaps as NULL and the inverted label put right.
with both_files as (
    select 'kaggle_303' as source, * from raw_kaggle_303
    union all by name
    select 'kaggle_1025' as source, * from raw_kaggle_1025
)

select
    source,
    source_row,
    age,
    sex,
    case cp when 3 then 1 when 1 then 2 when 2 then 3 when 0 then 4 else -1 end as cp,
    trestbps,
    chol,
    fbs,
    case restecg when 1 then 0 when 2 then 1 when 0 then 2 else -1 end as restecg,
    thalach,
    exang,
    oldpeak,
    3 - slope as slope,
    nullif(ca, 4) as ca,
    case thal when 2 then 3 when 1 then 6 when 3 then 7 when 0 then null else -1 end as thal,
    1 - target as disease
from both_files
