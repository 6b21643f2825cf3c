-- One row for each step from the raw files to a table that a study can analyse, for the
-- report's flow. `file` is set where a step reads the rows of a raw file.
with hospitals as (
    select
        count(*) as rows_read,
        count(*) filter (chol = 0) as zero_cholesterols,
        count(*) filter (trestbps = 0) as zero_pressures
    from raw_uci_four_hospitals
),

counts as (
    select
        *,
        (select count(*) from patients) as patients,
        (select count(*) from cleveland_patients) as cleveland,
        (select count(*) from raw_kaggle_303) as kaggle_303,
        (select count(*) from raw_kaggle_1025) as kaggle_1025,
        (select count(*) from int_kaggle_297_file) as kaggle_297
    from hospitals
),

uci_steps as (
    select unnest([
        {position: 0, step: 'Rows read from the four hospitals’ file', removed: 0,
            remaining: rows_read, file: 'uci_four_hospitals.csv'},
        {position: 1, step: format(
            'Zeros read as missing: {} of cholesterol, {} of blood pressure',
            zero_cholesterols, zero_pressures
        ), removed: 0, remaining: rows_read, file: null},
        {position: 2, step: 'Exact copies dropped', removed: rows_read - patients,
            remaining: patients, file: null}
    ], recursive := true)
    from counts
)

select 'patients' as dataset, * from uci_steps
union all
select 'cleveland_patients', * from uci_steps where position != 1  -- no zero is Cleveland's
union all
select 'cleveland_patients', 3, 'Patients of the other three hospitals left out',
    patients - cleveland, cleveland, null
from counts
union all
select unnest(['paper_nested_rows', 'paper_ensembles_rows']), 0,
    'Rows read from the 303-row Kaggle file', 0, kaggle_303, 'kaggle_303.csv'
from counts
union all
select 'paper_ensembles_rows', 1, 'With those of the 1,025-row Kaggle file', 0,
    kaggle_303 + kaggle_1025, 'kaggle_1025.csv'
from counts
union all
select 'paper_ensembles_rows', 2, 'With the 297-row Kaggle file, rebuilt from Cleveland’s rows', 0,
    kaggle_303 + kaggle_1025 + kaggle_297, 'uci_four_hospitals.csv'
from counts
order by dataset, position
