-- Each row of the four hospitals' file has an id of its own, and a site.
select uci_id, count(*) as row_count
from stg_uci
group by uci_id
having uci_id is null or count(*) > 1 or count(site) = 0
