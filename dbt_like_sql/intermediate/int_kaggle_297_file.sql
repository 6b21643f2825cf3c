-- The 297-row Kaggle file, rebuilt row for row: Cleveland's complete rows in that file's
-- coding and order. Paper 2's split depends on the order.
select
    row_number() over (order by cp, age desc, slope desc, uci_id) - 1 as source_row,
    age,
    sex,
    cp - 1 as cp,
    trestbps,
    chol,
    fbs,
    restecg,
    thalach,
    exang,
    oldpeak,
    slope - 1 as slope,
    ca,
    list_position([3, 6, 7], thal) - 1 as thal,
    disease as target
from stg_uci
where site = 'Cleveland' and columns(*) is not null
order by source_row
