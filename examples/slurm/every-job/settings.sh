# shellcheck shell=sh disable=SC2034
# The settings of the scripts beside this file, which record every job of a Slurm cluster. Root runs them, so only
# root may be able to change them. docs/record-every-job.md says how to install them.

# collsight's installation, at the same place on every node.
prefix=/usr/local

# Gets a folder for each job, which the job's user makes and owns. Give it the mode 1777.
shared=/shared/collsight

# A folder on each node's own disk. It is made if it is missing. Only root may be able to write to it or replace it.
node_folder=/var/spool/collsight

# node:   a job records to its nodes' disks, at most 1 GiB a rank. When it ends, a digest goes to $shared.
# shared: a job records straight to $shared, where `collsight jobs --follow` sees it while it runs.
record_to=node

# With record_to=node, a job is not recorded on a node whose disk is fuller than this, in percent.
fullest_disk=80

# Says who may read the folders in $shared.
shared_umask=022
