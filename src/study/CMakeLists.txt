servecast_folder(study USES base io config model timing workload engine cluster report
                 NEEDS nlohmann_json)
