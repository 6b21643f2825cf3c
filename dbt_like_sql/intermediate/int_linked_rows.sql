-- One row for each row of every source, in the UCI codes, with the patient that it describes.
-- Six measurements identify a Cleveland patient; they would not at Long Beach.
with kaggle_297 as (
    select
        'kaggle_297' as source,
        * exclude (target)
            replace (cp + 1 as cp, slope + 1 as slope, [3, 6, 7][thal + 1] as thal),
        target as disease
    from int_kaggle_297_file
),

derived_rows as (
    select * from stg_kaggle
    union all by name
    select 'statlog' as source, * from stg_statlog
    union all by name
    select * from kaggle_297
),

cleveland as (
    select distinct patient_id, age, sex, trestbps, chol, thalach, oldpeak
    from int_uci_rows
    where site = 'Cleveland'
)

select 'uci' as source, * exclude (uci_id, site, severity) from int_uci_rows
union all by name
select cleveland.patient_id, derived_rows.*
from derived_rows
left join cleveland using (age, sex, trestbps, chol, thalach, oldpeak)
