collsight_folder(campaign USES collsight::bench)
