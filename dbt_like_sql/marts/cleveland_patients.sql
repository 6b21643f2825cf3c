-- One row for each Cleveland patient, with the right label.
select * exclude (site)
from patients
where site = 'Cleveland'
order by patient_id
