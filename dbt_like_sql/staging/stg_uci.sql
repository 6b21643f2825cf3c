-- One row for each row of the four hospitals' file, with words turned into the UCI codes
-- and zeros that mean "not measured" turned into NULL. An unknown word becomes -1,
-- which fails the range check.
select
    source_row,
    id::integer as uci_id,
    case
        -- The file gives Hungary's first patient to Cleveland.
        when id = 304 then 'Hungary'
        when dataset = 'VA Long Beach' then 'Long Beach'
        else dataset
    end as site,
    age,
    case when sex is not null then coalesce(list_position(['Female', 'Male'], sex) - 1, -1) end
        as sex,
    case when cp is not null then coalesce(list_position(
        ['typical angina', 'atypical angina', 'non-anginal', 'asymptomatic'], cp
    ), -1) end as cp,
    nullif(trestbps, 0) as trestbps,
    nullif(chol, 0) as chol,
    fbs::boolean::integer as fbs,
    case when restecg is not null then coalesce(list_position(
        ['normal', 'st-t abnormality', 'lv hypertrophy'], restecg
    ) - 1, -1) end as restecg,
    thalch as thalach,
    exang::boolean::integer as exang,
    oldpeak,
    case when slope is not null then coalesce(list_position(
        ['upsloping', 'flat', 'downsloping'], slope
    ), -1) end as slope,
    ca,
    case when thal is not null then coalesce(
        map {'normal': 3, 'fixed defect': 6, 'reversable defect': 7}[thal], -1
    ) end as thal,
    num as severity,
    case when num = 0 then 0 when num in (1, 2, 3, 4) then 1 end as disease
from raw_uci_four_hospitals
