# Written by 'make generate' from config/argocd/health.lua. Do not edit.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.warren.dev_Broker: |
    -- The health of any Warren object. It reads the status as kstatus does, and needs no Lua library.
    if obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Deleting" }
    end

    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for Warren to read this spec" }
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready, stalled = conditions.Ready, conditions.Stalled
    if ready == nil then
      return { status = "Progressing", message = "Waiting for Warren to write a status" }
    end

    local health = "Progressing"
    if stalled ~= nil and stalled.status == "True" then
      health = "Degraded"
    elseif ready.status == "True" then
      health = "Healthy"
    elseif ready.reason == "Suspended" then
      health = "Suspended"
    end
    return { status = health, message = ready.reason .. ": " .. ready.message }
  resource.customizations.health.warren.dev_ExpiringQueue: |
    -- The health of any Warren object. It reads the status as kstatus does, and needs no Lua library.
    if obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Deleting" }
    end

    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for Warren to read this spec" }
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready, stalled = conditions.Ready, conditions.Stalled
    if ready == nil then
      return { status = "Progressing", message = "Waiting for Warren to write a status" }
    end

    local health = "Progressing"
    if stalled ~= nil and stalled.status == "True" then
      health = "Degraded"
    elseif ready.status == "True" then
      health = "Healthy"
    elseif ready.reason == "Suspended" then
      health = "Suspended"
    end
    return { status = health, message = ready.reason .. ": " .. ready.message }
  resource.customizations.health.warren.dev_MessagePurgeJob: |
    -- The health of any Warren object. It reads the status as kstatus does, and needs no Lua library.
    if obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Deleting" }
    end

    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for Warren to read this spec" }
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready, stalled = conditions.Ready, conditions.Stalled
    if ready == nil then
      return { status = "Progressing", message = "Waiting for Warren to write a status" }
    end

    local health = "Progressing"
    if stalled ~= nil and stalled.status == "True" then
      health = "Degraded"
    elseif ready.status == "True" then
      health = "Healthy"
    elseif ready.reason == "Suspended" then
      health = "Suspended"
    end
    return { status = health, message = ready.reason .. ": " .. ready.message }
  resource.customizations.health.warren.dev_MessageReplayJob: |
    -- The health of any Warren object. It reads the status as kstatus does, and needs no Lua library.
    if obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Deleting" }
    end

    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for Warren to read this spec" }
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready, stalled = conditions.Ready, conditions.Stalled
    if ready == nil then
      return { status = "Progressing", message = "Waiting for Warren to write a status" }
    end

    local health = "Progressing"
    if stalled ~= nil and stalled.status == "True" then
      health = "Degraded"
    elseif ready.status == "True" then
      health = "Healthy"
    elseif ready.reason == "Suspended" then
      health = "Suspended"
    end
    return { status = health, message = ready.reason .. ": " .. ready.message }
  resource.customizations.health.warren.dev_RetryPolicy: |
    -- The health of any Warren object. It reads the status as kstatus does, and needs no Lua library.
    if obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = "Deleting" }
    end

    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for Warren to read this spec" }
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready, stalled = conditions.Ready, conditions.Stalled
    if ready == nil then
      return { status = "Progressing", message = "Waiting for Warren to write a status" }
    end

    local health = "Progressing"
    if stalled ~= nil and stalled.status == "True" then
      health = "Degraded"
    elseif ready.status == "True" then
      health = "Healthy"
    elseif ready.reason == "Suspended" then
      health = "Suspended"
    end
    return { status = health, message = ready.reason .. ": " .. ready.message }
